// Copies the program's instructions, and rewrites those that cannot run as they are.
//
// An instruction that names a stolen register gets a spare one in its place, which is loaded before
// it and stored after it. So between two instructions, the program's values are all in the slot.
#include "translator/arch/risc/emit.h"

// The registers that one copy may use. If the scratch registers run out, it borrows a row of the
// program's that the instruction does not name.
struct spares {
	uint32_t word;
	struct pc_entry *entry; // `spilled` is the first of the borrowed ones
	int scratch_used, borrowed_used;
};

static struct place borrowed_place(int index)
{
	return (struct place){ THREAD_REGISTER,
			       IN_THREAD(arch.borrowed) + index * sizeof(uint64_t) };
}

static bool names_row(uint32_t word, uint8_t first)
{
	for (int field = 0; field < FIELD_COUNT; field++)
		if (field_register(word, field) / BORROWED_COUNT == first / BORROWED_COUNT)
			return true;
	return false;
}

static uint8_t borrow(struct spares *spares)
{
	static const uint8_t rows[FIELD_COUNT + 1] = BORROWABLE_ROWS;
	if (!spares->borrowed_used) {
		const uint8_t *row = rows;
		while (names_row(spares->word, *row))
			row++;
		spares->entry->spilled = *row;
		for (int i = 0; i < BORROWED_COUNT; i++)
			asm_store(&hot, 8, *row + i, borrowed_place(i));
	}
	return spares->entry->spilled + spares->borrowed_used++;
}

static uint8_t take_spare(struct spares *spares)
{
	static const uint8_t scratch[] = { ADDRESS_REGISTER, VALUE_REGISTER, TARGET_REGISTER };
	return spares->scratch_used < (int)sizeof(scratch) ? scratch[spares->scratch_used++]
							   : borrow(spares);
}

static void give_back(const struct spares *spares)
{
	for (int i = 0; spares->borrowed_used && i < BORROWED_COUNT; i++)
		asm_load(&hot, 8, spares->entry->spilled + i, borrowed_place(i));
}

void arch_recover_registers(struct thread *thread, struct pc_entry entry)
{
	if (entry.spilled != NO_REGISTER)
		memcpy(&thread->registers[entry.spilled], thread->arch.borrowed,
		       sizeof(thread->arch.borrowed));
}

static void emit_copy_into(uint8_t spare, uint8_t reg)
{
	if (emit_read_register(&hot, reg, spare) != spare)
		asm_operate(&hot, OR, spare, ZERO_REGISTER, reg);
}

static void emit_with_spares(const struct encoding *encoding, struct spares *spares)
{
	const struct operands *operands = &encoding->operands;
	uint8_t stand_ins[REGISTER_COUNT] = { 0 };
	uint32_t word = encoding->word, replaced = 0, read = 0, written = 0;
	for (int field = 0; field < FIELD_COUNT; field++) {
		uint8_t reg = field_register(word, field);
		bool is_pair = (operands->pairs >> field & 1) && reg % 2 == 0;
		uint32_t named = (is_pair ? 3U : 1U) << reg;
		if (!((operands->reads | operands->writes) >> field & 1) ||
		    !(is_stolen(reg) || (is_pair && is_stolen(reg + 1))))
			continue;
		if (is_pair && (named & ~replaced)) {
			stand_ins[reg] = borrow(spares);
			stand_ins[reg + 1] = borrow(spares);
		} else if (named & ~replaced) {
			stand_ins[reg] = take_spare(spares);
		}
		replaced |= named;
		read |= operands->reads >> field & 1 ? named : 0;
		written |= operands->writes >> field & 1 ? named : 0;
	}
	// Only now is each stand-in final, as a pair may take in a register of an earlier field.
	for (int field = 0; field < FIELD_COUNT; field++)
		if ((operands->reads | operands->writes) >> field & 1 &&
		    replaced >> field_register(word, field) & 1)
			word = with_register(word, field, stand_ins[field_register(word, field)]);
	for (; read; read &= read - 1)
		emit_copy_into(stand_ins[__builtin_ctz(read)], __builtin_ctz(read));
	emit_word(&hot, word);
	for (; written; written &= written - 1)
		emit_write_register(&hot, __builtin_ctz(written),
				    stand_ins[__builtin_ctz(written)]);
}

static struct place exclusive_value(int index)
{
	return (struct place){ THREAD_REGISTER,
			       IN_THREAD(arch.exclusive_values) + index * sizeof(uint64_t) };
}

static uint8_t emit_operand(uint8_t reg, struct spares *spares)
{
	return is_stolen(reg) ? emit_read_register(&hot, reg, take_spare(spares)) : reg;
}

static uint8_t emit_base(uint8_t reg, struct spares *spares)
{
	return reg == STACK_POINTER ? asm_stack_pointer(&hot, take_spare(spares))
				    : emit_operand(reg, spares);
}

// On real CPUs, any access to memory between an exclusive load and its store can make the store
// fail, each time. So the load only notes what it has read, and the store compares and swaps.
static void emit_exclusive_load(uint32_t word, struct spares *spares)
{
	struct exclusive original = asm_read_exclusive(word), copy = original;
	for (int i = 0; i < copy.count; i++)
		copy.values[i] = take_spare(spares);
	copy.base = emit_base(original.base, spares);
	emit_word(&hot, asm_exclusive(word, copy));
	asm_store(&hot, 8, copy.base, THREAD_FIELD(arch.exclusive_address));
	for (int i = 0; i < copy.count; i++) {
		asm_store(&hot, 8, copy.values[i], exclusive_value(i));
		emit_write_register(&hot, original.values[i], copy.values[i]);
	}
}

// The loop is as short as both architectures demand, and touches no other memory. It fails only if
// the value has changed, so a count does not depend on how often the CPU gives up.
//
//		branch to out, unless the address is the one noted
//	again:	load exclusive result, [base]
//		result ^= the value noted
//		branch to out, unless result is 0
//		store exclusive value, [base], with its status in result
//		branch to again, unless result is 0
//	out:	status = result != 0
static void emit_exclusive_store(uint32_t word, struct spares *spares)
{
	struct exclusive original = asm_read_exclusive(word), store = original, load = original;
	uint8_t expected[2] = { 0 };
	for (int i = 0; i < load.count; i++) {
		load.values[i] = take_spare(spares);
		asm_load(&hot, 8, expected[i] = take_spare(spares), exclusive_value(i));
	}
	for (int i = 0; i < load.count; i++)
		store.values[i] = emit_operand(original.values[i], spares);
	load.base = store.base = emit_base(original.base, spares);
	uint8_t result = store.status = load.values[0];
	enum condition has_failed = asm_test(&hot, IS_NOT_EQUAL, result, ZERO_REGISTER);

	asm_load(&hot, 8, result, THREAD_FIELD(arch.exclusive_address));
	asm_store(&hot, 8, ZERO_REGISTER, THREAD_FIELD(arch.exclusive_address));
	asm_operate(&hot, EXCLUSIVE_OR, result, result, store.base);
	uint8_t *elsewhere = emit_skip(&hot, has_failed);
	uint8_t *again = hot.at;
	emit_word(&hot, asm_exclusive(asm_load_for_store(word), load));
	for (int i = 0; i < load.count; i++)
		asm_operate(&hot, EXCLUSIVE_OR, load.values[i], load.values[i], expected[i]);
	if (load.count > 1)
		asm_operate(&hot, OR, result, result, load.values[1]);
	uint8_t *changed = emit_skip(&hot, has_failed);
	emit_word(&hot, asm_exclusive(word, store));
	emit_word(&hot, asm_branch(has_failed, (int32_t)(again - hot.at)));
	arch_end_skip(elsewhere);
	arch_end_skip(changed);
	uint8_t *stored = emit_skip(&hot, asm_opposite(has_failed));
	asm_set(&hot, result, 1);
	arch_end_skip(stored);
	emit_write_register(&hot, original.status, result);
}

void arch_emit_copy(const struct instruction *instruction, struct pc_entry *entry)
{
	const struct encoding *encoding = &instruction->shape.encoding;
	struct spares spares = { encoding->word, entry };
	switch ((enum form)encoding->form) {
	case LOADS_LITERAL:
		asm_set(&hot, TARGET_REGISTER, encoding->number);
		__attribute__((fallthrough));
	case AS_IT_IS:
		emit_with_spares(encoding, &spares);
		// Added code may come before the instruction that a prefix is meant for.
		if (asm_end_of_prefix(encoding->word))
			emit_word(&hot, asm_end_of_prefix(encoding->word));
		break;
	case SETS_NUMBER:
		emit_set_register(&hot, field_register(encoding->word, 0), encoding->number);
		break;
	case NAMES_SCRATCH:
		emit_read_register(&hot, ADDRESS_REGISTER, ADDRESS_REGISTER);
		emit_read_register(&hot, VALUE_REGISTER, VALUE_REGISTER);
		emit_word(&hot, encoding->word);
		emit_write_register(&hot, ADDRESS_REGISTER, ADDRESS_REGISTER);
		emit_write_register(&hot, VALUE_REGISTER, VALUE_REGISTER);
		break;
	case LOADS_EXCLUSIVE:
		emit_exclusive_load(encoding->word, &spares);
		break;
	case STORES_EXCLUSIVE:
		emit_exclusive_store(encoding->word, &spares);
		break;
	case CLEARS_EXCLUSIVE:
		asm_store(&hot, 8, ZERO_REGISTER, THREAD_FIELD(arch.exclusive_address));
		break;
	}
	give_back(&spares);
}

void arch_emit_return_address(const struct instruction *call)
{
	emit_set_register(&hot, call->shape.encoding.link, instruction_end(call));
}

// Each load is as wide as its address allows.
void arch_emit_change_check(uint32_t block, const struct basic_block *decoded)
{
	uint8_t bytes[WIRE_MAX_BLOCK_LENGTH * MAX_INSTRUCTION_SIZE];
	uint64_t start = blocks[block].address, end = block_end(block);
	for (const struct instruction *from = decoded->instructions;
	     from <= last_instruction(decoded); from++)
		memcpy(bytes + (from->address - start), from->bytes, from->shape.size);
	uint32_t changed = arch_emit_exit(&cold, EXIT_CHANGED, block);
	uint64_t base = start & -sizeof(uint64_t);
	asm_set(&hot, TARGET_REGISTER, base);
	for (uint64_t at = start, size; at < end; at += size) {
		for (size = sizeof(uint64_t); at % size || at + size > end;)
			size /= 2;
		uint64_t expected = 0;
		memcpy(&expected, bytes + (at - start), size);
		asm_load(&hot, (int)size, ADDRESS_REGISTER,
			 (struct place){ TARGET_REGISTER, (int32_t)(at - base) });
		asm_set(&hot, VALUE_REGISTER, expected);
		emit_fixed_jump(&hot,
				asm_test(&hot, IS_NOT_EQUAL, VALUE_REGISTER, ADDRESS_REGISTER),
				changed);
	}
}
