// The operations that tools ask for.
#include "translator/arch/x86_64/emit.h"

static bool is_small(int32_t amount)
{
	return amount == (int8_t)amount;
}

static void emit_amount(struct code *code, int32_t amount)
{
	if (is_small(amount))
		EMIT(code, amount);
	else
		emit32(code, amount);
}

//	add qword gs:[offset], amount	; or inc
static void emit_addition(struct code *code, struct addition addition)
{
	if (addition.amount == 1)
		emit_thread_access(code, OP_INCREMENT, 0, addition.offset);
	else
		emit_thread_arithmetic(code, true, ADD_DIGIT, addition.offset, addition.amount);
}

//	mov reg, gs:[offset]
//	lea reg, [reg + amount]
//	mov gs:[offset], reg
static void emit_addition_through(struct code *code, enum reg reg, struct addition addition)
{
	emit_thread_access(code, OP_LOAD, reg, addition.offset);
	EMIT(code, 0x48 | (reg >> 3) * 5, 0x8d,
	     (is_small(addition.amount) ? 0x44 : 0x84) | (reg & 7) << 3, 0x20 | (reg & 7));
	emit_amount(code, addition.amount);
	emit_thread_access(code, OP_STORE, reg, addition.offset);
}

// Where the flags are live, the additions go through a dead register, or else:
//	mov gs:[spill], rax
//	(the additions, through rax)
//	mov rax, gs:[spill]
void arch_emit_add(const struct probe *at, const struct addition *additions, size_t count)
{
	bool spills = !at->flags_are_dead && at->dead_register == NO_REGISTER;
	if (spills)
		emit_thread_access(at->code, OP_STORE, RAX, SPILL_SLOT);
	for (size_t i = 0; i < count; i++) {
		if (at->flags_are_dead)
			emit_addition(at->code, additions[i]);
		else
			emit_addition_through(at->code, spills ? RAX : at->dead_register,
					      additions[i]);
	}
	if (spills)
		emit_thread_access(at->code, OP_LOAD, RAX, SPILL_SLOT);
}

//	mov dword gs:[offset], value	; or, which is shorter: and dword gs:[offset], 0
void arch_emit_store32(const struct probe *at, uint32_t offset, uint32_t value)
{
	if (!value && at->flags_are_dead)
		emit_thread_arithmetic(at->code, false, AND_DIGIT, offset, 0);
	else
		emit_thread_store32(at->code, offset, value);
}

//	add gs:[offset], r11	; or sub
void arch_emit_add_time(const struct probe *at, uint32_t offset, bool subtracts)
{
	emit_thread_access(at->code, subtracts ? OP_SUBTRACT_FROM : OP_ADD_TO, NOW_REGISTER,
			   offset);
}

//	(save the flags)
//	mov gs:[scratch_slots], rcx
//	neg rcx
//	add rcx, gs:[count_before_repeat]
//	mov ecx, ecx	; if the instruction counts in ecx
//	add gs:[offset], rcx
//	(restore rcx and the flags)
void arch_emit_add_iterations(const struct probe *at, uint32_t offset)
{
	struct code *code = at->code;
	emit_flags_save(code);
	emit_thread_access(code, OP_STORE, RCX, IN_THREAD(scratch_slots[0]));
	EMIT(code, 0x48, 0xf7, 0xd9);
	emit_thread_access(code, OP_ADD, RCX, IN_THREAD(count_before_repeat));
	if (at->instruction->shape.encoding.has_narrow_addresses)
		EMIT(code, 0x89, 0xc9);
	emit_thread_access(code, OP_ADD_TO, RCX, offset);
	emit_thread_access(code, OP_LOAD, RCX, IN_THREAD(scratch_slots[0]));
	emit_flags_restore(code);
}

// Where the flags are dead:
//		cmp dword gs:[offset], 0
//		je end
// and elsewhere:
//		mov gs:[outer], rcx
//		mov ecx, gs:[offset]
//		jrcxz skip
//		jmp short on
//	skip:	mov rcx, gs:[outer]
//		jmp end
//	on:	mov rcx, gs:[outer]
uint8_t *arch_emit_if(const struct probe *at, uint32_t offset)
{
	struct code *code = at->code;
	if (at->flags_are_dead) {
		emit_thread_arithmetic(code, false, COMPARE_DIGIT, offset, 0);
		emit_fixed_jump(code, IF_EQUAL, 0);
		return code->at;
	}
	emit_thread_access(code, OP_STORE, RCX, OUTER_SLOT);
	emit_thread_access32(code, OP_LOAD, RCX, offset);
	EMIT(code, 0xe3, 2, 0xeb, 0);
	uint8_t *on = code->at;
	emit_thread_access(code, OP_LOAD, RCX, OUTER_SLOT);
	emit_fixed_jump(code, ALWAYS, 0);
	uint8_t *skip = code->at;
	end_short_jump(code, on);
	emit_thread_access(code, OP_LOAD, RCX, OUTER_SLOT);
	return skip;
}

void arch_emit_end_if(const struct probe *at, uint8_t *skip)
{
	uint32_t distance = at->code->at - skip;
	memcpy(skip - sizeof(distance), &distance, sizeof(distance));
}

//		mov gs:[spill], rcx
//		mov ecx, gs:[cursor]
//		mov dword gs:[rcx + entries], value
//		lea ecx, [rcx + 4]
//		movzx ecx, cx
//		mov gs:[cursor], ecx
//		jrcxz full
//		jmp short end
//	full:	(the callback)
//	end:	mov rcx, gs:[spill]
void arch_emit_log(const struct probe *at, uint32_t offset, uint32_t value,
		   tool_callback *when_full)
{
	struct code *code = at->code;
	emit_thread_access(code, OP_STORE, RCX, SPILL_SLOT);
	emit_thread_access32(code, OP_LOAD, RCX, offset + offsetof(struct log, cursor));
	EMIT(code, 0x65, OP_STORE_NUMBER, 0x81);
	emit32(code, offset + offsetof(struct log, entries));
	emit32(code, value);
	EMIT(code, 0x8d, 0x49, sizeof(value), 0x0f, 0xb7, 0xc9);
	emit_thread_access32(code, OP_STORE, RCX, offset + offsetof(struct log, cursor));
	EMIT(code, 0xe3, 2, 0xeb, 0);
	uint8_t *end = code->at;
	tool_emit_callback(at, when_full);
	end_short_jump(code, end);
	emit_thread_access(code, OP_LOAD, RCX, SPILL_SLOT);
}
