#include "translator/arch/x86_64/emit.h"

static uint32_t leaving, leaving_spilled;

//	leaving_spilled:
//		mov rcx, gs:[scratch_slots]
//		mov rdx, gs:[scratch_slots + 8]
//	leaving:
//		jmp gs:[leave_cache]
void arch_emit_context_switch(void)
{
	enum { OP_JUMP = 0xff, JUMP_DIGIT = 4 };
	leaving_spilled = code_offset(&cold);
	arch_emit_unspill(&cold);
	leaving = code_offset(&cold);
	emit_thread_access32(&cold, OP_JUMP, (enum reg)JUMP_DIGIT, IN_THREAD(leave_cache));
}

//	mov gs:[scratch_slots], rcx
//	mov gs:[scratch_slots + 8], rdx
void arch_emit_spill(struct code *code)
{
	emit_thread_access(code, OP_STORE, RCX, IN_THREAD(scratch_slots[0]));
	emit_thread_access(code, OP_STORE, RDX, IN_THREAD(scratch_slots[1]));
}

//	mov rcx, gs:[scratch_slots]
//	mov rdx, gs:[scratch_slots + 8]
void arch_emit_unspill(struct code *code)
{
	emit_thread_access(code, OP_LOAD, RCX, IN_THREAD(scratch_slots[0]));
	emit_thread_access(code, OP_LOAD, RDX, IN_THREAD(scratch_slots[1]));
}

void arch_redirect(uint32_t field, uint32_t destination)
{
	__asm__ volatile("movl %1, %0"
			 : "=m"(*(uint8_t(*)[4])(cache + field))
			 : "r"(destination - (field + 4))
			 : "memory");
}

//	jmp destination	; or jcc, with a 32-bit displacement
uint32_t arch_emit_jump(struct code *code, enum condition condition, uint32_t destination)
{
	// Other threads may run the jump while it is patched, so prefixes without effect move its
	// displacement into one fetch window. A no-op would keep it from fusing with its
	// comparison.
	enum { WINDOW = 16, IDLE_PREFIX = 0x2e };
	while ((code_offset(code) + (condition == ALWAYS ? 1 : 2)) % WINDOW >
	       WINDOW - sizeof(uint32_t))
		EMIT(code, IDLE_PREFIX);
	if (condition == ALWAYS)
		EMIT(code, 0xe9);
	else
		EMIT(code, 0x0f, 0x80 | condition);
	uint32_t field = code_offset(code);
	emit32(code, destination - (field + 4));
	return field;
}

//	lea rcx, [reg - address]	; or, if it is wide: mov rcx, -address; lea rcx, [rcx + reg]
//	jrcxz skip
uint8_t *emit_skip_if_equal(enum reg reg, uint64_t address)
{
	if (fits_32_bits(address)) {
		EMIT(&hot, 0x48, 0x8d, 0x88 | reg); // lea rcx, [reg - address]
		emit32(&hot, -address);
	} else {
		emit_set_register(&hot, RCX, -address);
		EMIT(&hot, 0x48, 0x8d, 0x0c, reg << 3 | RCX); // lea rcx, [rcx + reg]
	}
	EMIT(&hot, 0xe3, 0); // jrcxz
	return hot.at;
}

//	mov dword gs:[exit], kind and number
//	jmp leaving	; or leaving_spilled
static uint32_t emit_leaving(struct code *code, uint32_t exit, uint32_t way_out)
{
	uint32_t start = code_offset(code);
	emit_thread_store32(code, IN_THREAD(exit), exit);
	arch_emit_jump(code, ALWAYS, way_out);
	return start;
}

uint32_t arch_emit_exit(struct code *code, enum exit_kind kind, uint32_t number)
{
	return emit_leaving(code, number << EXIT_KIND_BITS | kind, leaving);
}

uint32_t arch_emit_spilled_exit(struct code *code, enum exit_kind kind, uint32_t number)
{
	return emit_leaving(code, number << EXIT_KIND_BITS | kind, leaving_spilled);
}

void arch_end_skip(uint8_t *skip)
{
	if (hot.at - skip > INT8_MAX)
		refuse("the translator's tools add too much code to one branch");
	skip[-1] = hot.at - skip;
}

//	mov gs:[spill_slot], rax
//	lahf
//	seto al
void emit_flags_save(struct code *code)
{
	emit_thread_access(code, OP_STORE, RAX, IN_THREAD(spill_slot));
	EMIT(code, 0x9f, 0x0f, 0x90, 0xc0);
}

//	add al, 127	; sets the overflow flag if al is 1
//	sahf
//	mov rax, gs:[spill_slot]
void emit_flags_restore(struct code *code)
{
	EMIT(code, 0x04, 0x7f, 0x9e);
	emit_thread_access(code, OP_LOAD, RAX, IN_THREAD(spill_slot));
}
