#include "translator/arch/x86_64/emit.h"

enum { OP_JUMP_NEAR = 0xe9 };

static uint32_t leaving;

//	leaving:
//		jmp gs:[leave_cache]
void arch_emit_context_switch(void)
{
	leaving = code_offset(&cold);
	emit_thread_access32(&cold, OP_JUMP, (enum reg)JUMP_DIGIT, IN_THREAD(leave_cache));
}

bool is_leaving(uint64_t address)
{
	return address == (uint64_t)cache + leaving;
}

//	jmp destination	; or jcc, with a 32-bit displacement
void emit_fixed_jump(struct code *code, enum condition condition, uint32_t destination)
{
	if (condition == ALWAYS)
		EMIT(code, OP_JUMP_NEAR);
	else
		EMIT(code, 0x0f, 0x80 | condition);
	emit32(code, destination - (code_offset(code) + sizeof(uint32_t)));
}

void emit_leave(struct code *code)
{
	emit_fixed_jump(code, ALWAYS, leaving);
}

void emit_thread_arithmetic(struct code *code, bool is_wide, enum arithmetic digit, uint32_t offset,
			    int32_t number)
{
	bool is_small = number == (int8_t)number;
	EMIT(code, 0x65);
	if (is_wide)
		EMIT(code, 0x48);
	EMIT(code, is_small ? OP_WITH_SMALL : OP_WITH_LARGE);
	emit_thread_operand(code, (enum reg)digit, offset, is_small ? 1 : sizeof(number));
	if (is_small)
		EMIT(code, number);
	else
		emit32(code, number);
}

//	mov gs:[scratch_slots], rcx
//	mov gs:[scratch_slots + 8], rdx
void emit_spill(struct code *code)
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

// The CPU notices stores to code by itself.
bool arch_has_unflushed_code(void)
{
	return false;
}

void arch_flush_code(void)
{
}

void arch_publish_code(void)
{
}

void patch32(uint32_t place, uint32_t value)
{
	__asm__ volatile("movl %1, %0"
			 : "=m"(*(uint8_t(*)[4])(cache + place))
			 : "r"(value)
			 : "memory");
}

// A jump to what follows it becomes a no-op of its size, whose last two bytes may be anything. So
// one store turns either into the other.
void arch_redirect(uint32_t field, uint32_t destination)
{
	enum { NO_OP = 0x441f0f };
	uint32_t distance = destination - (field + sizeof(uint32_t));
	uint8_t opcode = cache[field - 1];
	if (opcode == (uint8_t)NO_OP && distance) {
		cache[field + 3] = distance >> 24;
		patch32(field - 1, distance << 8 | OP_JUMP_NEAR);
	} else if (opcode == OP_JUMP_NEAR && !distance) {
		patch32(field - 1, NO_OP);
	} else if (opcode != (uint8_t)NO_OP) {
		patch32(field, distance);
	}
}

// A no-op would keep a jump from fusing with its comparison.
void emit_alignment(struct code *code, uint32_t before, uint32_t size)
{
	enum { WINDOW = 16, IDLE_PREFIX = 0x2e };
	while ((code_offset(code) + before) % WINDOW > WINDOW - size)
		EMIT(code, IDLE_PREFIX);
}

uint32_t arch_emit_jump(struct code *code, enum condition condition, uint32_t destination)
{
	if (condition == ALWAYS)
		emit_alignment(code, 0, 1 + sizeof(uint32_t));
	else
		emit_alignment(code, 2, sizeof(uint32_t));
	emit_fixed_jump(code, condition, destination);
	return code_offset(code) - sizeof(uint32_t);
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
//	jmp leaving
uint32_t arch_emit_exit(struct code *code, enum exit_kind kind, uint32_t number)
{
	uint32_t start = code_offset(code);
	emit_thread_store32(code, IN_THREAD(exit), number << EXIT_KIND_BITS | kind);
	emit_leave(code);
	return start;
}

void end_short_jump(const struct code *code, uint8_t *after)
{
	if (code->at - after > INT8_MAX)
		refuse("the translator's tools add too much code in one place");
	after[-1] = code->at - after;
}

void arch_end_skip(uint8_t *skip)
{
	end_short_jump(&hot, skip);
}

//	mov gs:[spill], rax
//	lahf
//	seto al
void emit_flags_save(struct code *code)
{
	emit_thread_access(code, OP_STORE, RAX, SPILL_SLOT);
	EMIT(code, 0x9f, 0x0f, 0x90, 0xc0);
}

//	add al, 127	; sets the overflow flag if al is 1
//	sahf
//	mov rax, gs:[spill]
void emit_flags_restore(struct code *code)
{
	EMIT(code, 0x04, 0x7f, 0x9e);
	emit_thread_access(code, OP_LOAD, RAX, SPILL_SLOT);
}
