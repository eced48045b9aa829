// The indirect branch lookup. The target is in TARGET_REGISTER.
#include "translator/arch/risc/emit.h"

void arch_emit_load_target(const struct instruction *instruction, struct pc_entry *entry)
{
	(void)entry;
	asm_load_target(instruction);
	// A jump may leave its address in a register too, as a stub does for the loader.
	if (instruction->shape.kind != INDIRECT_CALL)
		arch_emit_return_address(instruction);
}

void arch_emit_table_jump(uint64_t table, uint16_t salt)
{
	asm_table_jump(&hot, table, salt);
}

uint8_t *arch_emit_skip_if_target(uint64_t address)
{
	asm_set(&hot, VALUE_REGISTER, address);
	return emit_skip(&hot, asm_test(&hot, IS_EQUAL, VALUE_REGISTER, TARGET_REGISTER));
}

void arch_emit_exit_with_target(struct code *code, enum exit_kind kind, uint32_t number)
{
	asm_store(code, 8, TARGET_REGISTER, THREAD_FIELD(target));
	arch_emit_exit(code, kind, number);
}

uint32_t arch_emit_miss(uint32_t table)
{
	uint32_t start = code_offset(&cold);
	asm_shift_right(&cold, ADDRESS_REGISTER, __builtin_ctz(sizeof(uint64_t)));
	asm_store(&cold, 4, ADDRESS_REGISTER, THREAD_FIELD(detail));
	arch_emit_exit_with_target(&cold, EXIT_MISS, table);
	return start;
}

uint32_t arch_emit_way_to_miss(uint16_t index, uint32_t miss)
{
	uint32_t start = code_offset(&cold);
	asm_set(&cold, ADDRESS_REGISTER, index * sizeof(uint64_t));
	asm_jump(&cold, miss);
	return start;
}
