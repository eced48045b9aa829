// Runs one instruction of the code cache from a copy, for signal recovery.
#include "translator/arch/risc/emit.h"

#define AT_OFFSET(offset) ((struct place){ THREAD_REGISTER, offset })

// With the address in ADDRESS_REGISTER. The first instruction of leave_cache would save that.
static void emit_leave(struct code *code)
{
	asm_store(code, 8, ADDRESS_REGISTER, THREAD_FIELD(stopped_at));
	asm_load(code, 8, ADDRESS_REGISTER, THREAD_FIELD(leave_cache));
	asm_add_number(code, ADDRESS_REGISTER, ADDRESS_REGISTER, WORD_SIZE);
	asm_jump_through(code, ADDRESS_REGISTER);
}

static void emit_stop(struct code *code, uint64_t address)
{
	asm_store(code, 8, ADDRESS_REGISTER, AT_OFFSET(THREAD_ADDRESS));
	asm_set_near(code, ADDRESS_REGISTER, address);
	emit_leave(code);
}

// The loop of an exclusive store would never succeed in single steps, so it is one step. So is
// a prefix with what it belongs to.
static int words_in_step(const struct instruction *first)
{
	enum { LONGEST_LOOP = 7 };
	struct instruction at;
	for (int i = 1; first->shape.encoding.form == LOADS_EXCLUSIVE && i < LONGEST_LOOP; i++)
		if (arch_decode(first->address + (uint64_t)i * WORD_SIZE, WORD_SIZE, &at) ==
			    DECODED &&
		    at.shape.kind == CONDITIONAL_JUMP && arch_branch_target(&at) == first->address)
			return i + 1;
	return asm_end_of_prefix(first->shape.encoding.word) ? 2 : 1;
}

static void emit_instruction(struct code *code, const struct instruction *instruction)
{
	const struct encoding *encoding = &instruction->shape.encoding;
	uint64_t next = instruction->address + WORD_SIZE;
	if (instruction->shape.kind == JUMP) {
		emit_stop(code, arch_branch_target(instruction));
	} else if (instruction->shape.kind == CONDITIONAL_JUMP) {
		uint32_t *branch = (uint32_t *)code->at;
		code->at += WORD_SIZE;
		emit_stop(code, next);
		*branch = asm_branch(encoding->word, (int32_t)(code->at - (uint8_t *)branch));
		emit_stop(code, arch_branch_target(instruction));
	} else if (instruction->shape.kind == INDIRECT_JUMP) {
		asm_store(code, 8, ADDRESS_REGISTER, AT_OFFSET(THREAD_ADDRESS));
		asm_add_number(code, ADDRESS_REGISTER, encoding->base, (int32_t)encoding->number);
		emit_leave(code);
	} else if (encoding->form == SETS_NUMBER) {
		asm_set_near(code, field_register(encoding->word, 0), encoding->number);
		emit_stop(code, next);
	} else {
		int count = words_in_step(instruction);
		for (int i = 0; i < count; i++)
			emit_word(code, ((const uint32_t *)instruction->address)[i]);
		emit_stop(code, instruction->address + (uint64_t)count * WORD_SIZE);
	}
}

bool arch_emit_step(struct code *code, uint64_t address)
{
	if (is_leaving(address))
		return false;
	const uint8_t *start = code->at;
	struct instruction instruction;
	// The cache has a compressed instruction only as the second half of a word, after a no-op.
	arch_decode(address & -WORD_SIZE, WORD_SIZE, &instruction);
	// The way into the cache goes through this one.
	asm_load(code, 8, VALUE_REGISTER, AT_OFFSET(THREAD_VALUE));
	emit_instruction(code, &instruction);
	asm_begin_flush(start, code->at);
	asm_end_flush();
	return true;
}
