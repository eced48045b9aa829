// The indirect branch lookup. The target is in rdx, and no flag changes.
#include "translator/arch/x86_64/decode.h"
#include "translator/arch/x86_64/emit.h"

//	movzx ecx, dx
//	jmp [rcx * 8 + table]
void arch_emit_table_jump(uint64_t table)
{
	EMIT(&hot, 0x0f, 0xb7, 0xca);
	EMIT(&hot, 0xff, 0x24, 0xcd);
	emit32(&hot, table);
}

//	lea rcx, [rdx - address]
//	jrcxz skip
uint8_t *arch_emit_skip_if_target(uint64_t address)
{
	return emit_skip_if_equal(RDX, address);
}

//	mov gs:[target], rdx
//	(exit)
void arch_emit_exit_with_target(struct code *code, enum exit_kind kind, uint32_t number)
{
	emit_thread_access(code, OP_STORE, RDX, IN_THREAD(target));
	arch_emit_spilled_exit(code, kind, number);
}

//		pop rdx			; it may fault, so the event is completed only afterwards
//		lea rsp, [rsp + extra]	; if the return has an operand
//		(complete the event)
//		movzx ecx, cx
//		jrcxz full
//		(the table jump)
//	full:	jmp miss
void arch_emit_return(const struct instruction *instruction, uint64_t table, uint32_t miss)
{
	uint16_t extra = instruction_immediate(instruction);
	EMIT(&hot, 0x5a);
	if (extra) {
		EMIT(&hot, 0x48, 0x8d, 0xa4, 0x24);
		emit32(&hot, extra);
	}
	if (!emit_event_end()) {
		arch_emit_table_jump(table);
		return;
	}
	EMIT(&hot, 0x0f, 0xb7, 0xc9, 0xe3, 0);
	uint8_t *skip = hot.at;
	arch_emit_table_jump(table);
	arch_end_skip(skip);
	arch_emit_jump(&hot, ALWAYS, miss);
}
