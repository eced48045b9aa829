#include "translator/engine/inlining.h"

#include "translator/base/table.h"
#include "translator/engine/arch.h"
#include "translator/engine/links.h"

enum { MAX_PARTS = 8 };
// In place of a target that cannot be inlined. No code lies at this address.
enum { TOO_FAR = 1 };

// A block of the function.
struct part {
	uint64_t address;
	struct basic_block decoded;
	uint32_t jump_field, next_field; // in the cache, or 0
	bool is_on_path;		 // from the entry to the part that is being read
};

static struct part parts[MAX_PARTS];
static int part_count;
static bool may_divert;		   // it could return elsewhere
static struct table first_targets; // by the address of an indirect call

static int find_part(uint64_t address)
{
	int index = 0;
	while (index < part_count && parts[index].address != address)
		index++;
	return index;
}

static bool read_parts(uint64_t address, const struct code_range *function);

// Reads all that can run from this address on. It fails at a switch of stacks, which tools
// must see.
static bool read_from(uint64_t address, const struct code_range *function,
		      struct basic_block *decoded)
{
	decoded->range = *function;
	if (!is_in_range(decoded, address) || basic_block_decode(address, decoded) != DECODED ||
	    decoded->is_volatile)
		return false;
	const struct instruction *last = last_instruction(decoded);
	for (const struct instruction *at = decoded->instructions; at <= last; at++) {
		if (at->shape.loads_stack_pointer)
			return false;
		may_divert |= arch_may_divert_return(at);
	}
	switch (last->shape.kind) {
	case RETURN:
		return arch_is_plain_return(last);
	case PLAIN:
		return read_parts(instruction_end(last), function);
	case JUMP:
		return read_parts(arch_branch_target(last), function);
	case CONDITIONAL_JUMP:
		return read_parts(instruction_end(last), function) &&
		       read_parts(arch_branch_target(last), function);
	default:
		return false;
	}
}

// It fails at a loop: a thread would never leave the copy of one, even once the code has changed.
static bool read_parts(uint64_t address, const struct code_range *function)
{
	int index = find_part(address);
	if (index < part_count)
		return !parts[index].is_on_path;
	if (part_count == MAX_PARTS)
		return false;
	struct part *part = &parts[part_count++];
	part->address = address;
	part->is_on_path = true;
	bool can_be_copied = read_from(address, function, &part->decoded);
	part->is_on_path = false;
	return can_be_copied;
}

static bool read_leaf(uint64_t address)
{
	struct basic_block *first = &parts[0].decoded;
	first->range = (struct code_range){ 0 };
	if (basic_block_decode(address, first) != DECODED)
		return false;
	struct code_range function = first->range;
	part_count = 0;
	may_divert = false;
	return function.is_function && !function.is_stubs && function.start == address &&
	       read_parts(address, &function);
}

static void emit_part(int index, uint64_t return_address)
{
	struct part *part = &parts[index];
	const struct instruction *last = last_instruction(&part->decoded);
	enum instruction_kind kind = last->shape.kind;
	uint32_t block = basic_block_add(&part->decoded, index + 1);
	blocks[block].follows_previous = true;
	emit_inlined_body(block, &part->decoded, may_divert ? return_address : 0);
	part->jump_field = part->next_field = 0;
	if (kind == JUMP || kind == CONDITIONAL_JUMP)
		part->jump_field = arch_emit_jump(
			&hot, kind == JUMP ? ALWAYS : arch_branch_condition(last, true), 0);
	if (kind == RETURN && index + 1 < part_count)
		emit_link(&hot, ALWAYS, return_address, 0);
	if (kind != JUMP && kind != RETURN && find_part(instruction_end(last)) != index + 1)
		part->next_field = arch_emit_jump(&hot, ALWAYS, 0);
}

static void emit_copy_of_leaf(uint64_t return_address, const struct block *copies)
{
	for (int i = 0; i < part_count; i++)
		emit_part(i, return_address);
	for (const struct part *part = parts; part < parts + part_count; part++) {
		const struct instruction *last = last_instruction(&part->decoded);
		if (part->jump_field)
			arch_redirect(part->jump_field,
				      copies[find_part(arch_branch_target(last))].body);
		if (part->next_field)
			arch_redirect(part->next_field,
				      copies[find_part(instruction_end(last))].body);
	}
}

enum fall_through emit_body_or_inline(uint32_t block, const struct basic_block *decoded)
{
	const struct instruction *call = last_instruction(decoded);
	bool is_indirect = call->shape.kind == INDIRECT_CALL;
	uint64_t return_address = instruction_end(call);
	if ((call->shape.kind != CALL && !is_indirect) || decoded->is_volatile ||
	    !is_in_range(decoded, return_address))
		return emit_body(block, decoded);
	uint64_t target =
		is_indirect ? table_get(&first_targets, call->address) : arch_branch_target(call);
	if (is_indirect && !target) {
		emit_first_call(block, decoded);
		return NO_FALL_THROUGH;
	}
	if (!read_leaf(target) || (may_divert && !arch_can_check_return(return_address)))
		return emit_body(block, decoded);
	emit_inlined_call(block, decoded, target, may_divert);
	emit_copy_of_leaf(return_address, &blocks[block + 1]);
	return FALLS_THROUGH;
}

void inlining_note_target(uint64_t call, uint64_t target)
{
	table_set(&first_targets, call, target && target <= INT32_MAX ? target : TOO_FAR);
}
