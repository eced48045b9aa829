// The operations that tools ask for. They change ADDRESS_REGISTER and VALUE_REGISTER.
#include "translator/arch/risc/emit.h"

#define AT_ADDRESS(type, field) ((struct place){ ADDRESS_REGISTER, offsetof(type, field) })
// Around an operation that needs a third register. A branch may have its target there.
#define TARGET_SLOT THREAD_FIELD(spill_slots[1])

static void emit_addition_to_value(struct code *code, int32_t amount)
{
	if (amount >= -MAX_SMALL_NUMBER && amount <= MAX_SMALL_NUMBER) {
		asm_add_number(code, VALUE_REGISTER, VALUE_REGISTER, amount);
		return;
	}
	asm_store(code, 8, TARGET_REGISTER, TARGET_SLOT);
	asm_set(code, TARGET_REGISTER, amount);
	asm_operate(code, ADD, VALUE_REGISTER, VALUE_REGISTER, TARGET_REGISTER);
	asm_load(code, 8, TARGET_REGISTER, TARGET_SLOT);
}

//	load VALUE, [counter]
//	add VALUE, amount
//	store VALUE, [counter]
void arch_emit_add(const struct probe *at, const struct addition *additions, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		struct place counter = emit_thread_place(at->code, additions[i].offset);
		asm_load(at->code, 8, VALUE_REGISTER, counter);
		emit_addition_to_value(at->code, additions[i].amount);
		asm_store(at->code, 8, VALUE_REGISTER, counter);
		keep_thread_place(at->code);
	}
}

void arch_emit_store32(const struct probe *at, uint32_t offset, uint32_t value)
{
	struct place place = emit_thread_place(at->code, offset);
	if (value)
		asm_set(at->code, VALUE_REGISTER, value);
	asm_store(at->code, 4, value ? VALUE_REGISTER : ZERO_REGISTER, place);
	keep_thread_place(at->code);
}

void arch_emit_add_time(const struct probe *at, uint32_t offset, bool subtracts)
{
	struct place cost = emit_thread_place(at->code, offset);
	asm_load(at->code, 8, VALUE_REGISTER, cost);
	asm_operate(at->code, subtracts ? SUBTRACT : ADD, VALUE_REGISTER, VALUE_REGISTER,
		    NOW_REGISTER);
	asm_store(at->code, 8, VALUE_REGISTER, cost);
	keep_thread_place(at->code);
}

uint8_t *arch_emit_if(const struct probe *at, uint32_t offset)
{
	asm_load(at->code, 4, VALUE_REGISTER, emit_thread_place(at->code, offset));
	return emit_skip(at->code, asm_test(at->code, IS_EQUAL, VALUE_REGISTER, ZERO_REGISTER));
}

void arch_emit_end_if(const struct probe *at, uint8_t *skip)
{
	end_skip(at->code, skip);
}

void arch_emit_log(const struct probe *at, uint32_t offset, uint32_t value,
		   tool_callback *when_full)
{
	enum { CURSOR_BITS = 16 };
	struct code *code = at->code;
	emit_thread_address(code, offset);
	asm_load(code, 4, VALUE_REGISTER, AT_ADDRESS(struct log, cursor));
	asm_operate(code, ADD, ADDRESS_REGISTER, ADDRESS_REGISTER, VALUE_REGISTER);
	asm_set(code, VALUE_REGISTER, value);
	asm_store(code, 4, VALUE_REGISTER, AT_ADDRESS(struct log, entries));

	struct place cursor = emit_thread_place(code, offset + offsetof(struct log, cursor));
	asm_load(code, 4, VALUE_REGISTER, cursor);
	asm_add_number(code, VALUE_REGISTER, VALUE_REGISTER, sizeof(value));
	asm_keep_bits(code, VALUE_REGISTER, CURSOR_BITS, 0);
	asm_store(code, 4, VALUE_REGISTER, cursor);
	uint8_t *skip =
		emit_skip(code, asm_test(code, IS_NOT_EQUAL, VALUE_REGISTER, ZERO_REGISTER));
	tool_emit_callback(at, when_full);
	end_skip(code, skip);
}

// ADDRESS_REGISTER points to the writer, and TARGET_REGISTER to the event.
void arch_emit_event(const struct probe *at, uint32_t offset, uint32_t code,
		     tool_callback *at_limit)
{
#define IN_WRITER(field) AT_ADDRESS(struct wire_event_writer, field)
#define IN_EVENT(field) ((struct place){ TARGET_REGISTER, offsetof(struct trace_event, field) })
	asm_store(&hot, 8, TARGET_REGISTER, TARGET_SLOT);
	emit_thread_address(&hot, offset);
	asm_load(&hot, 8, TARGET_REGISTER, IN_WRITER(lag));
	asm_read_ticks(&hot, VALUE_REGISTER);
	asm_operate(&hot, SUBTRACT, VALUE_REGISTER, VALUE_REGISTER, TARGET_REGISTER);
	asm_load(&hot, 8, TARGET_REGISTER, IN_WRITER(cursor));
	asm_store(&hot, 8, VALUE_REGISTER, IN_EVENT(ticks));
	asm_operate(&hot, SUBTRACT, VALUE_REGISTER, ZERO_REGISTER, TOP_REGISTER);
	asm_store(&hot, 4, VALUE_REGISTER, IN_EVENT(sp));
	asm_set(&hot, VALUE_REGISTER, code);
	asm_store(&hot, 4, VALUE_REGISTER, IN_EVENT(code));

	asm_add_number(&hot, TARGET_REGISTER, TARGET_REGISTER, sizeof(struct trace_event));
	asm_order_stores(&hot);
	asm_store(&hot, 8, TARGET_REGISTER, IN_WRITER(cursor));
	asm_load(&hot, 8, VALUE_REGISTER, IN_WRITER(limit));
	asm_operate(&hot, SUBTRACT, VALUE_REGISTER, VALUE_REGISTER, TARGET_REGISTER);
	asm_load(&hot, 8, TARGET_REGISTER, TARGET_SLOT);
	emit_fixed_jump(&hot, asm_test(&hot, IS_AT_MOST, VALUE_REGISTER, ZERO_REGISTER),
			code_offset(&cold));
	struct probe rare = probe_in(&cold, at->block, NULL);
	tool_emit_callback(&rare, at_limit);
	asm_jump(&cold, code_offset(&hot));
}
