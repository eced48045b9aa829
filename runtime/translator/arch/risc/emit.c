#include "translator/arch/risc/emit.h"

#include <sys/mman.h>

#include "translator/arch/risc/abi.h"

_Static_assert(IN_THREAD(arch.has_vectors) <= MAX_SMALL_NUMBER, "see THREAD_FIELD");

static uint32_t leaving;
static uint64_t *next_literal = (uint64_t *)LITERALS_START;
// Up to here, the hot and the cold code have been flushed.
static uint8_t *_Atomic hot_flushed, *_Atomic cold_flushed;
// ADDRESS_REGISTER holds the thread's slot plus `high_part`, if the code is still at `end`.
static struct {
	const uint8_t *end;
	uint32_t high_part;
} reached;

static struct place home_of(uint8_t reg)
{
	return (struct place){ THREAD_REGISTER, IN_THREAD(registers) + reg * sizeof(uint64_t) };
}

uint8_t emit_read_register(struct code *code, uint8_t reg, uint8_t spare)
{
	if (!is_stolen(reg))
		return reg;
	asm_load(code, 8, spare, home_of(reg));
	return spare;
}

void emit_write_register(struct code *code, uint8_t reg, uint8_t from)
{
	if (is_stolen(reg))
		asm_store(code, 8, from, home_of(reg));
	else if (reg != ZERO_REGISTER)
		asm_operate(code, OR, reg, ZERO_REGISTER, from);
}

void emit_set_register(struct code *code, uint8_t reg, uint64_t value)
{
	if (reg == ZERO_REGISTER)
		return;
	asm_set(code, is_stolen(reg) ? VALUE_REGISTER : reg, value);
	if (is_stolen(reg))
		emit_write_register(code, reg, VALUE_REGISTER);
}

struct place emit_thread_place(struct code *code, uint32_t offset)
{
	uint32_t high_part = asm_high_part(offset);
	if (high_part && (reached.end != code->at || reached.high_part != high_part))
		asm_reach_thread(code, high_part);
	reached.end = NULL;
	reached.high_part = high_part;
	return (struct place){ high_part ? ADDRESS_REGISTER : THREAD_REGISTER,
			       (int32_t)(offset - high_part) };
}

void keep_thread_place(const struct code *code)
{
	reached.end = code->at;
}

void emit_thread_address(struct code *code, uint32_t offset)
{
	asm_set(code, ADDRESS_REGISTER, offset);
	asm_operate(code, ADD, ADDRESS_REGISTER, ADDRESS_REGISTER, THREAD_REGISTER);
}

uint64_t *add_literal(uint64_t value)
{
	*next_literal = value;
	return next_literal++;
}

bool arch_has_unflushed_code(void)
{
	return hot.at != hot_flushed || cold.at != cold_flushed;
}

void arch_flush_code(void)
{
	if (!arch_has_unflushed_code())
		return;
	asm_begin_flush(hot_flushed, hot.at);
	asm_begin_flush(cold_flushed, cold.at);
	asm_end_flush();
	hot_flushed = hot.at;
	cold_flushed = cold.at;
}

void arch_publish_code(void)
{
	arch_flush_code();
	abi_discard_prefetched_code();
}

bool is_flushed(uint32_t place)
{
	return cache + place < (place < HOT_CACHE_SIZE ? hot_flushed : cold_flushed);
}

void patch_word(uint32_t place, uint32_t word)
{
	uint8_t *at = cache + place;
	bool is_live = is_flushed(place);
	if (is_live)
		arch_flush_code();
	__atomic_store_n((uint32_t *)at, word, __ATOMIC_RELEASE);
	if (is_live) {
		asm_begin_flush(at, at + WORD_SIZE);
		asm_end_flush();
	}
}

void patch_literal(uint64_t *literal, uint32_t destination, bool is_live)
{
	if (is_live)
		arch_publish_code();
	__atomic_store_n(literal, (uint64_t)cache + destination, __ATOMIC_RELEASE);
}

uint8_t *emit_skip(struct code *code, enum condition condition)
{
	emit_word(code, condition);
	return code->at - WORD_SIZE;
}

void end_skip(const struct code *code, uint8_t *skip)
{
	enum { REACH = 4096 };
	if (code->at - skip >= REACH)
		refuse("the translator's tools add too much code in one place");
	patch_word(skip - cache, asm_branch(*(uint32_t *)skip, (int32_t)(code->at - skip)));
	reached.end = NULL;
}

void arch_end_skip(uint8_t *skip)
{
	end_skip(&hot, skip);
}

// A conditional branch reaches too little, and may not be patched while another core runs it:
//		branch to skip, unless the condition holds
//		jump destination
//	skip:
void emit_fixed_jump(struct code *code, enum condition condition, uint32_t destination)
{
	uint8_t *skip = condition == ALWAYS ? NULL : emit_skip(code, asm_opposite(condition));
	asm_jump(code, destination);
	if (skip)
		end_skip(code, skip);
}

uint32_t emit_patchable_jump(struct code *code, enum condition condition, uint32_t destination)
{
	uint8_t *skip = condition == ALWAYS ? NULL : emit_skip(code, asm_opposite(condition));
	uint32_t field = asm_patchable_jump(code);
	arch_redirect(field, destination);
	if (skip)
		end_skip(code, skip);
	return field;
}

// The condition is the program's, and may be about stolen registers.
uint32_t arch_emit_jump(struct code *code, enum condition condition, uint32_t destination)
{
	uint8_t spare = ADDRESS_REGISTER;
	uint8_t reads = condition == ALWAYS ? 0 : operands_of(condition).reads;
	for (int field = 0; field < FIELD_COUNT; field++) {
		if (!(reads >> field & 1))
			continue;
		condition = with_register(
			condition, field,
			emit_read_register(code, field_register(condition, field), spare));
		spare = VALUE_REGISTER;
	}
	return emit_patchable_jump(code, condition, destination);
}

enum condition arch_branch_condition(const struct instruction *branch, bool is_taken)
{
	enum condition condition = asm_branch(branch->shape.encoding.word, 0);
	return is_taken ? condition : asm_opposite(condition);
}

//	leaving:	store ADDRESS, [exit]
//			load VALUE, [leave_cache]
//			jump VALUE
void arch_emit_context_switch(void)
{
	if (failed(system_call(SYS_mmap, LITERALS_START, LITERALS_SIZE, PROT_READ | PROT_WRITE,
			       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1)))
		refuse(OUT_OF_MEMORY);
	hot_flushed = hot.at;
	cold_flushed = cold.at;
	leaving = code_offset(&cold);
	asm_store(&cold, 4, ADDRESS_REGISTER, THREAD_FIELD(exit));
	asm_load(&cold, 8, VALUE_REGISTER, THREAD_FIELD(leave_cache));
	asm_jump_through(&cold, VALUE_REGISTER);
}

bool is_leaving(uint64_t address)
{
	return address - ((uint64_t)cache + leaving + WORD_SIZE) <= WORD_SIZE;
}

//	set ADDRESS, kind and number
//	jump leaving
uint32_t arch_emit_exit(struct code *code, enum exit_kind kind, uint32_t number)
{
	uint32_t start = code_offset(code);
	asm_set(code, ADDRESS_REGISTER, number << EXIT_KIND_BITS | kind);
	asm_jump(code, leaving);
	return start;
}

void arch_emit_advance(struct code *code, int32_t instructions)
{
	asm_add_number(code, NOW_REGISTER, NOW_REGISTER, instructions);
}
