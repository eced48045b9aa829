#include "unwind/expression.h"

#include <dwarf.h>

enum { STACK_SIZE = 64, MAX_STEPS = 1000 };

struct machine {
	uint64_t stack[STACK_SIZE];
	size_t depth;
	bool failed;
};

static void push(struct machine *m, uint64_t value)
{
	if (m->depth == STACK_SIZE)
		m->failed = true;
	else
		m->stack[m->depth++] = value;
}

static uint64_t peek(struct machine *m, uint64_t below_top)
{
	m->failed |= below_top >= m->depth;
	return below_top >= m->depth ? 0 : m->stack[m->depth - 1 - below_top];
}

static uint64_t pop(struct machine *m)
{
	uint64_t value = peek(m, 0);
	m->depth -= m->depth > 0;
	return value;
}

static uint64_t register_value(struct machine *m, const struct unwind_state *state, uint64_t number)
{
	bool known = number < ARCH_MAX_REGISTERS && (state->known >> number & 1);
	m->failed |= !known;
	return known ? state->registers.value[number] : 0;
}

static bool apply_binary(uint8_t atom, uint64_t a, uint64_t b, uint64_t *result)
{
	int64_t signed_a = (int64_t)a;
	int64_t signed_b = (int64_t)b;
	// clang-format off
	switch (atom) {
	case DW_OP_plus: *result = a + b; return true;
	case DW_OP_minus: *result = a - b; return true;
	case DW_OP_mul: *result = a * b; return true;
	case DW_OP_and: *result = a & b; return true;
	case DW_OP_or: *result = a | b; return true;
	case DW_OP_xor: *result = a ^ b; return true;
	case DW_OP_shl: *result = b < 64 ? a << b : 0; return true;
	case DW_OP_shr: *result = b < 64 ? a >> b : 0; return true;
	case DW_OP_shra: *result = signed_a >> MIN(b, 63); return true;
	case DW_OP_eq: *result = a == b; return true;
	case DW_OP_ne: *result = a != b; return true;
	case DW_OP_lt: *result = signed_a < signed_b; return true;
	case DW_OP_le: *result = signed_a <= signed_b; return true;
	case DW_OP_gt: *result = signed_a > signed_b; return true;
	case DW_OP_ge: *result = signed_a >= signed_b; return true;
	case DW_OP_mod: *result = b ? a % b : 0; return b;
	case DW_OP_div: *result = signed_b == -1 || !b ? -a : (uint64_t)(signed_a / signed_b); return b;
	default: return false;
	}
	// clang-format on
}

static void dereference(struct machine *m, struct stack_memory *memory, uint64_t size)
{
	uint64_t address = pop(m);
	uint64_t word = 0;
	m->failed = m->failed || !stack_memory_read(memory, address, &word);
	push(m, size >= sizeof(word) ? word : word & ((UINT64_C(1) << size * 8) - 1));
}

// Moves the top of the stack down under the `count - 1` values below it.
static void rotate(struct machine *m, size_t count)
{
	peek(m, count - 1);
	if (m->failed)
		return;
	uint64_t *first = &m->stack[m->depth - count];
	uint64_t top = first[count - 1];
	memmove(first + 1, first, (count - 1) * sizeof(*first));
	*first = top;
}

static void apply(struct machine *m, const Dwarf_Op *op, const struct unwind_state *state,
		  struct stack_memory *memory)
{
	uint64_t top;
	// clang-format off
	switch (op->atom) {
	case DW_OP_lit0 ... DW_OP_lit31: push(m, op->atom - DW_OP_lit0); break;
	case DW_OP_const1u ... DW_OP_consts: push(m, op->number); break;
	case DW_OP_breg0 ... DW_OP_breg31:
		push(m, register_value(m, state, op->atom - DW_OP_breg0) + op->number);
		break;
	case DW_OP_bregx: push(m, register_value(m, state, op->number) + op->number2); break;
	case DW_OP_dup: push(m, peek(m, 0)); break;
	case DW_OP_over: push(m, peek(m, 1)); break;
	case DW_OP_pick: push(m, peek(m, op->number)); break;
	case DW_OP_drop: pop(m); break;
	case DW_OP_swap: rotate(m, 2); break;
	case DW_OP_rot: rotate(m, 3); break;
	case DW_OP_deref: dereference(m, memory, sizeof(uint64_t)); break;
	case DW_OP_deref_size: dereference(m, memory, op->number); break;
	case DW_OP_plus_uconst: push(m, pop(m) + op->number); break;
	case DW_OP_neg: push(m, -pop(m)); break;
	case DW_OP_not: push(m, ~pop(m)); break;
	case DW_OP_abs: top = pop(m); push(m, (int64_t)top < 0 ? -top : top); break;
	case DW_OP_nop: break;
	// clang-format on
	default:
		top = pop(m);
		m->failed |= !apply_binary(op->atom, pop(m), top, &top);
		push(m, top);
	}
}

// The index of the operation that a branch leads to; past the last one ends the expression.
static size_t branch_target(struct machine *m, const Dwarf_Op *ops, size_t count,
			    const Dwarf_Op *op)
{
	uint64_t target = op->offset + 3 + (int16_t)op->number;
	for (size_t i = 0; i < count; i++)
		if (ops[i].offset == target)
			return i;
	m->failed |= (int16_t)op->number < 0;
	return count;
}

bool expression_evaluate(const Dwarf_Op *ops, size_t count, const struct unwind_state *state,
			 uint64_t cfa, struct stack_memory *memory, struct expression_result *out)
{
	struct machine m = { .depth = 0 };
	out->is_address = true;
	for (size_t next = 0, steps = 0; next < count && !m.failed; steps++) {
		const Dwarf_Op *op = &ops[next++];
		m.failed = steps == MAX_STEPS;
		if (op->atom == DW_OP_call_frame_cfa) {
			push(&m, cfa);
		} else if (op->atom == DW_OP_stack_value) {
			out->is_address = false;
		} else if (op->atom == DW_OP_regx ||
			   (op->atom >= DW_OP_reg0 && op->atom <= DW_OP_reg31)) {
			uint64_t number = op->atom == DW_OP_regx ? op->number
								 : op->atom - (uint64_t)DW_OP_reg0;
			push(&m, register_value(&m, state, number));
			out->is_address = false;
		} else if (op->atom == DW_OP_skip || op->atom == DW_OP_bra) {
			if (op->atom == DW_OP_skip || pop(&m))
				next = branch_target(&m, ops, count, op);
		} else {
			apply(&m, op, state, memory);
		}
	}
	out->value = pop(&m);
	return !m.failed;
}
