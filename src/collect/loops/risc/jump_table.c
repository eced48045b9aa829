// Goes back from an indirect jump through the instructions that made its target. Compilers load an
// entry from a table, and may add it to an address.
#include "collect/loops/executed_code.h"
#include "collect/loops/risc/description.h"

// A table's address may be set far away, outside a long loop.
enum { MAX_DISTANCE = 4096, MAX_DEPTH = 7 };

// `address` plus, if the table has an address, one of its entries. Indices are left out, so a value
// with neither is unknown.
struct partly_known {
	bool has_address;
	uint64_t address;
	struct jump_table table;
};

struct search {
	const struct isa *isa;
	const struct executed *first;
};

static struct partly_known value_before(const struct search *search, const struct executed *at,
					uint8_t name, int depth);

// NOLINTNEXTLINE(misc-no-recursion)
static struct partly_known value_of(const struct search *search, const struct executed *at,
				    const struct operand *operand, int depth)
{
	struct partly_known base = value_before(search, at, operand->base, depth);
	struct partly_known index = value_before(search, at, operand->index, depth);
	struct partly_known sum = base.has_address || operand->scale != 1 ? base : index;
	sum.table = base.table.address ? base.table : index.table;
	sum.has_address |= operand->kind == OPERAND_ADDRESS && operand->base == NO_REGISTER &&
			   operand->index == NO_REGISTER;
	sum.address += sum.has_address ? operand->number : 0;
	if (operand->kind == OPERAND_MEMORY)
		return (struct partly_known){ .table = { sum.address, .entry_size = operand->size,
							 .is_signed = operand->is_signed } };
	if (!base.table.address && index.table.address) {
		sum.table.shift += __builtin_ctz(operand->scale);
		sum.table.is_signed |= operand->is_signed;
	}
	return sum;
}

// NOLINTNEXTLINE(misc-no-recursion)
static struct partly_known value_before(const struct search *search, const struct executed *at,
					uint8_t name, int depth)
{
	const struct executed *user = at;
	struct data_flow flow;
	const struct step *step = flow.steps;
	if (name == NO_REGISTER || name == search->isa->stack_pointer || depth == MAX_DEPTH)
		return (struct partly_known){ 0 };
	while (at > search->first && user - --at <= MAX_DISTANCE) {
		if (!executed_data_flow(search->isa, at, &flow) || !flow.count ||
		    !step->operand_count || step->operands[0].kind != OPERAND_REGISTER ||
		    !step->operands[0].is_written || step->operands[0].base != name)
			continue;
		// An epilogue between the two restores the register for the caller.
		if (at->work.loaded && !at->work.touches_data)
			continue;
		if (step->result != RESULT_COPY)
			break;
		return value_of(search, at, &step->operands[1], depth + 1);
	}
	return (struct partly_known){ 0 };
}

// With entries of a byte or two, whatever follows a table looks like more of it. So this finds the
// comparison of the index with a number, in the straight code before the jump.
static uint32_t entry_count_of(const struct search *search, const struct executed *jump)
{
	struct data_flow flow;
	const struct operand *source = &flow.steps[0].operands[1];
	uint8_t index = NO_REGISTER;
	int branches = 0;
	for (const struct executed *at = jump; at-- > search->first;) {
		branches += at->work.flow == FLOW_BRANCH;
		if (at->address + at->work.size != at[1].address || branches > 1 ||
		    (at->work.flow != FLOW_NEXT && at->work.flow != FLOW_BRANCH) ||
		    !executed_data_flow(search->isa, at, &flow))
			break;
		if (!flow.count || flow.steps[0].operand_count != 2)
			continue;
		if (source->kind == OPERAND_MEMORY && source->size < sizeof(uint32_t))
			index = index == NO_REGISTER ? source->index : index;
		else if (source->kind == OPERAND_REGISTER &&
			 flow.steps[0].operands[0].base == index)
			index = source->base;
		else if (flow.steps[0].sets_flags && branches)
			return source->base == index && source->number < 0 ? 1 - source->number : 0;
	}
	return 0;
}

struct jump_table risc_jump_table(const struct isa *isa, const struct executed *first,
				  const struct executed *jump)
{
	struct data_flow flow;
	if (!executed_data_flow(isa, jump, &flow))
		return (struct jump_table){ 0 };
	struct search search = { isa, first };
	struct partly_known target = value_before(&search, jump, flow.steps[0].operands[1].base, 0);
	target.table.entry_count = entry_count_of(&search, jump);
	target.table.base = target.address;
	return target.table.entry_size <= sizeof(uint64_t) ? target.table
							   : (struct jump_table){ 0 };
}
