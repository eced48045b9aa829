// The pieces of calls and returns. From a return to its last pad, the address that it leads to is
// in TARGET_REGISTER. The code of an edge has that register to spare.
#include "translator/arch/risc/emit.h"

#define IN_FRAME(field) ((struct place){ TOP_REGISTER, offsetof(struct wire_frame, field) })
#define IN_FRAME_BELOW(field) \
	((struct place){ TOP_REGISTER, (int)offsetof(struct wire_frame, field) - FRAME_SIZE })

enum { FRAME_SIZE = sizeof(struct wire_frame) };

// It changes `reg` and `spare`.
static enum condition emit_comparison(enum test test, uint8_t reg, uint64_t value, uint8_t spare)
{
	if (value)
		asm_set(&hot, spare, value);
	return asm_test(&hot, test, reg, value ? spare : ZERO_REGISTER);
}

static void emit_jump_through(struct place place)
{
	asm_load(&hot, 8, VALUE_REGISTER, place);
	asm_jump_through(&hot, VALUE_REGISTER);
}

uint32_t arch_emit_jump_if(uint32_t offset, bool is_equal, uint32_t value, uint32_t destination)
{
	asm_load(&hot, 4, VALUE_REGISTER, emit_thread_place(&hot, offset));
	enum condition condition = emit_comparison(is_equal ? IS_EQUAL : IS_NOT_EQUAL,
						   VALUE_REGISTER, value, TARGET_REGISTER);
	uint32_t field = emit_patchable_jump(&hot, condition, destination);
	keep_thread_place(&hot);
	return field;
}

void arch_emit_jump_unless_cell(uint64_t cell, uint64_t value, uint32_t destination)
{
	asm_set(&hot, ADDRESS_REGISTER, cell);
	asm_load(&hot, 8, VALUE_REGISTER, (struct place){ ADDRESS_REGISTER });
	emit_fixed_jump(&hot, emit_comparison(IS_NOT_EQUAL, VALUE_REGISTER, value, TARGET_REGISTER),
			destination);
}

static enum condition emit_is_reached(struct place limit, uint8_t reg)
{
	asm_load(&hot, 8, VALUE_REGISTER, limit);
	return asm_test(&hot, IS_AT_MOST, VALUE_REGISTER, reg);
}

void arch_emit_jump_if_due(uint32_t destination)
{
	emit_fixed_jump(&hot, emit_is_reached(THREAD_FIELD(deadline), NOW_REGISTER), destination);
}

void arch_emit_jump_if_deepest(uint32_t destination)
{
	emit_fixed_jump(&hot, emit_is_reached(THREAD_FIELD(deepest), TOP_REGISTER), destination);
}

// It changes ADDRESS_REGISTER.
static void emit_operation_on_value(enum operation operation, uint32_t number)
{
	asm_set(&hot, ADDRESS_REGISTER, number);
	asm_operate(&hot, operation, VALUE_REGISTER, VALUE_REGISTER, ADDRESS_REGISTER);
}

uint32_t arch_emit_jump_if_in_chain(uint32_t bits)
{
	asm_load(&hot, 4, VALUE_REGISTER, IN_FRAME(chain));
	emit_operation_on_value(AND, bits);
	return emit_patchable_jump(&hot,
				   asm_test(&hot, IS_NOT_EQUAL, VALUE_REGISTER, ZERO_REGISTER), 0);
}

// The pad's address is data, as two instructions cannot be patched at once.
uint32_t arch_emit_push_frame(uint32_t call, uint32_t chain, uint32_t pad)
{
	_Static_assert(offsetof(struct wire_frame, chain) ==
			       offsetof(struct wire_frame, call) + sizeof(call),
		       "one store sets both");
	uint64_t *literal = add_literal((uint64_t)cache + pad);
	asm_add_number(&hot, TOP_REGISTER, TOP_REGISTER, FRAME_SIZE);
	asm_load(&hot, 8, VALUE_REGISTER, asm_reach(&hot, VALUE_REGISTER, (uint64_t)literal));
	asm_store_pair(&hot, VALUE_REGISTER, NOW_REGISTER, IN_FRAME(pad));
	asm_set(&hot, VALUE_REGISTER, call);
	asm_store(&hot, 8, VALUE_REGISTER, IN_FRAME(call));
	if (call & WIRE_IS_TAIL) {
		asm_load(&hot, 4, VALUE_REGISTER, IN_FRAME_BELOW(stack));
		asm_store(&hot, 4, VALUE_REGISTER, IN_FRAME(stack));
		asm_load(&hot, 4, VALUE_REGISTER, IN_FRAME_BELOW(chain));
		emit_operation_on_value(OR, chain);
		asm_store(&hot, 4, VALUE_REGISTER, IN_FRAME(chain));
	} else {
		asm_store(&hot, 4, asm_stack_pointer(&hot, VALUE_REGISTER), IN_FRAME(stack));
	}
	return (uint8_t *)literal - cache;
}

void arch_set_pad(uint32_t field, uint32_t pad)
{
	patch_literal((uint64_t *)(cache + field), pad, true);
}

void arch_emit_return(uint32_t block, const struct instruction *instruction, struct pc_entry *entry)
{
	arch_emit_load_target(instruction, entry);
	asm_load(&hot, 4, VALUE_REGISTER, IN_FRAME(stack));
	asm_subtract_from_stack(&hot, VALUE_REGISTER);
	uint8_t *mismatch =
		emit_skip(&hot, asm_test(&hot, IS_NOT_EQUAL, VALUE_REGISTER, ZERO_REGISTER));
	uint8_t *due = emit_skip(&hot, emit_is_reached(THREAD_FIELD(deadline), NOW_REGISTER));
	emit_jump_through(IN_FRAME(pad));
	arch_end_skip(mismatch);
	arch_end_skip(due);
	arch_emit_exit(&hot, EXIT_RETURN, block);
}

void arch_emit_take_return_address(uint64_t expected, uint32_t otherwise)
{
	asm_set(&hot, VALUE_REGISTER, expected);
	emit_fixed_jump(&hot, asm_test(&hot, IS_NOT_EQUAL, VALUE_REGISTER, TARGET_REGISTER),
			otherwise);
}

uint64_t arch_take_return_address(struct thread *thread, uint32_t more_bytes)
{
	(void)more_bytes;
	return *(uint64_t *)thread_memory(thread, THREAD_TARGET);
}

void arch_emit_strike_frame(void)
{
	asm_store(&hot, 8, ZERO_REGISTER, IN_FRAME(entered));
}

static void emit_next_of_chain(void)
{
	asm_load(&hot, 8, VALUE_REGISTER, THREAD_FIELD(cycle.start));
	uint8_t *closed = emit_skip(&hot, asm_test(&hot, IS_EQUAL, VALUE_REGISTER, TOP_REGISTER));
	emit_jump_through(IN_FRAME(pad));
	arch_end_skip(closed);
	emit_jump_through(THREAD_FIELD(cycle.code));
}

void arch_emit_pop_frame(bool is_tail)
{
	asm_add_number(&hot, TOP_REGISTER, TOP_REGISTER, -FRAME_SIZE);
	if (is_tail)
		emit_next_of_chain();
}

// TARGET_REGISTER goes down the frames.
void arch_emit_close_cycle(uint32_t edge, uint32_t otherwise)
{
	const struct place call = { TARGET_REGISTER, offsetof(struct wire_frame, call) };
	asm_add_number(&hot, TARGET_REGISTER, TOP_REGISTER, FRAME_SIZE);
	uint8_t *next = hot.at;
	asm_add_number(&hot, TARGET_REGISTER, TARGET_REGISTER, -FRAME_SIZE);
	asm_load(&hot, 4, VALUE_REGISTER, call);
	asm_keep_bits(&hot, VALUE_REGISTER, __builtin_ctz(WIRE_MAX_EDGES), 0);
	emit_operation_on_value(MULTIPLY, sizeof(struct edge));
	asm_load(&hot, 8, ADDRESS_REGISTER, THREAD_FIELD(edges));
	asm_operate(&hot, ADD, VALUE_REGISTER, VALUE_REGISTER, ADDRESS_REGISTER);
	asm_load(&hot, 4, VALUE_REGISTER,
		 (struct place){ VALUE_REGISTER, offsetof(struct edge, function) });
	uint8_t *found = emit_skip(&hot, emit_comparison(IS_EQUAL, VALUE_REGISTER,
							 edges[edge].function, ADDRESS_REGISTER));
	asm_load(&hot, 4, VALUE_REGISTER, call);
	emit_operation_on_value(AND, WIRE_IS_TAIL);
	enum condition is_tail = asm_test(&hot, IS_NOT_EQUAL, VALUE_REGISTER, ZERO_REGISTER);
	emit_word(&hot, asm_branch(is_tail, (int32_t)(next - hot.at)));
	asm_jump(&hot, otherwise);

	arch_end_skip(found);
	asm_store(&hot, 8, TARGET_REGISTER, THREAD_FIELD(cycle.start));
	asm_set(&hot, VALUE_REGISTER, edge);
	asm_store(&hot, 4, VALUE_REGISTER, THREAD_FIELD(cycle.edge));
	uint64_t *after = add_literal(0);
	asm_load(&hot, 8, VALUE_REGISTER, asm_reach(&hot, VALUE_REGISTER, (uint64_t)after));
	asm_store(&hot, 8, VALUE_REGISTER, THREAD_FIELD(cycle.code));
	emit_next_of_chain();
	*after = (uint64_t)hot.at;
	asm_store(&hot, 8, ZERO_REGISTER, THREAD_FIELD(cycle.start));
}

void arch_emit_note_stack(void)
{
	asm_store(&hot, 8, asm_stack_pointer(&hot, VALUE_REGISTER), THREAD_FIELD(stack_at_call));
}

// A function with a frame saves it at the lowest address of that.
bool arch_find_return_address(uint32_t at_entry, uint32_t at_callee, uint32_t *place)
{
	*place = at_callee;
	return at_callee != at_entry;
}

// A return address in a register is the function's to change.
bool arch_may_divert_return(const struct instruction *instruction)
{
	return instruction->shape.kind == RETURN;
}

bool arch_can_check_return(uint64_t address)
{
	(void)address;
	return true;
}

void arch_emit_inlined_return(uint32_t block, struct pc_entry *entry, uint64_t expected)
{
	(void)entry;
	asm_set(&hot, VALUE_REGISTER, expected);
	emit_fixed_jump(&hot, asm_test(&hot, IS_NOT_EQUAL, VALUE_REGISTER, LINK_REGISTER),
			code_offset(&cold));
	arch_emit_exit(&cold, EXIT_DIVERTED, block);
}
