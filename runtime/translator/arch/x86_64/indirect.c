// The indirect branch lookup. The target is in rdx, and no flag changes.
#include "translator/arch/x86_64/emit.h"

//	lea ecx, [rdx + salt]
//	movzx ecx, cx
//	jmp [rcx * 8 + table]
void arch_emit_table_jump(uint64_t table, uint16_t salt)
{
	EMIT(&hot, 0x8d, 0x8a);
	emit32(&hot, salt);
	EMIT(&hot, 0x0f, 0xb7, 0xc9, 0xff, 0x24, 0xcd);
	emit32(&hot, table);
}

//	lea rcx, [rdx - address]
//	jrcxz skip
uint8_t *arch_emit_skip_if_target(uint64_t address)
{
	return emit_skip_if_equal(RDX, address);
}

//	mov gs:[target], rdx
//	(unspill, and exit)
void arch_emit_exit_with_target(struct code *code, enum exit_kind kind, uint32_t number)
{
	emit_thread_access(code, OP_STORE, RDX, IN_THREAD(target));
	arch_emit_unspill(code);
	arch_emit_exit(code, kind, number);
}

//	mov gs:[detail], ecx
//	(exit with the target)
uint32_t arch_emit_miss(uint32_t table)
{
	uint32_t start = code_offset(&cold);
	emit_thread_access32(&cold, OP_STORE, RCX, IN_THREAD(detail));
	arch_emit_exit_with_target(&cold, EXIT_MISS, table);
	return start;
}

//	mov ecx, index
//	jmp miss
uint32_t arch_emit_way_to_miss(uint16_t index, uint32_t miss)
{
	uint32_t start = code_offset(&cold);
	EMIT(&cold, 0xb8 | RCX);
	emit32(&cold, index);
	arch_emit_jump(&cold, ALWAYS, miss);
	return start;
}
