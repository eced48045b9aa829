#include "translator/engine/basic_block.h"

#include <sys/mman.h>

#include "translator/engine/arch.h"
#include "translator/engine/blocks.h"
#include "translator/engine/tool.h"

bool faults_show_flags;

static bool is_volatile(const struct vm_area *area)
{
	return area->is_shared || (area->protection & PROT_WRITE);
}

enum decode_result basic_block_decode(uint64_t address, struct basic_block *decoded)
{
	decoded->length = 0;
	struct vm_area *area = vm_area_at(address);
	if (!area || !(area->protection & PROT_EXEC))
		return CUT_SHORT;
	if (!area->module)
		module_adopt_copy(area, address);
	if (!is_in_range(decoded, address))
		decoded->range = code_range_at(area, address);
	decoded->is_volatile = is_volatile(area);
	uint64_t limit =
		address +
		vm_areas_accessible_size(
			address, (WIRE_MAX_BLOCK_LENGTH + 1) * MAX_INSTRUCTION_SIZE + 1, PROT_EXEC);
	bool loads_stack_pointer = false;
	while (decoded->length < WIRE_MAX_BLOCK_LENGTH &&
	       address < MIN(decoded->range.end, area->end)) {
		struct instruction *instruction = &decoded->instructions[decoded->length];
		struct shape *shape = &instruction->shape;
		enum decode_result result = arch_decode(address, limit - address, instruction);
		if (result != DECODED && !decoded->length)
			return result;
		// The marker that ends a region is not part of it, so it stands alone.
		if (result != DECODED || (shape->kind == REGION_END && decoded->length))
			break;
		if (decoded->length + shape->followers >= WIRE_MAX_BLOCK_LENGTH)
			break;
		decoded->length++;
		address += shape->size;
		loads_stack_pointer |= shape->loads_stack_pointer;
		if (shape->kind == INDIRECT_JUMP && loads_stack_pointer)
			shape->kind = UNWINDING_JUMP;
		if (shape->kind == INDIRECT_JUMP || shape->kind == INDIRECT_CALL)
			arch_refine_branch(decoded);
		if (shape->kind == CALL && arch_branch_target(instruction) == address &&
		    is_in_range(decoded, address))
			shape->kind = CALL_OF_NEXT;
		if (shape->kind != PLAIN || (decoded->is_volatile && shape->may_change_code))
			break;
	}
	const struct instruction *last = last_instruction(decoded);
	// Its target is likely to be decoded soon.
	if (last->shape.kind >= JUMP && last->shape.kind <= CALL)
		__builtin_prefetch((const void *)arch_branch_target(last));
	area->has_blocks = true;
	if (address > area->end) {
		vm_area_next(area)->has_blocks = true;
		decoded->is_volatile |= is_volatile(vm_area_next(area));
	}
	return DECODED;
}

bool flags_are_dead(const struct basic_block *decoded, int index)
{
	for (; index < decoded->length; index++) {
		const struct shape *shape = &decoded->instructions[index].shape;
		if (shape->kills_flags || shape->reads_flags)
			return shape->kills_flags;
	}
	return false;
}

uint32_t basic_block_add(const struct basic_block *decoded, uint8_t inline_index)
{
	uint64_t address = decoded->instructions[0].address;
	const struct vm_area *area = vm_area_at(address);
	const struct code_range *range = &decoded->range;
	enum instruction_kind last = last_instruction(decoded)->shape.kind;
	bool is_in_function = range->is_function && !range->is_stubs;
	struct wire_block description = {
		.start = code_place_of(area, address),
		.into_function = is_in_function ? address - range->start : 0,
		.length = decoded->length,
		.place = range->is_stubs  ? WIRE_IN_STUB
			 : is_in_function ? WIRE_IN_FUNCTION
					  : WIRE_ELSEWHERE,
		.ends_in_branch = last >= JUMP && last <= UNWINDING_JUMP && last != TRANSACTION,
		.inline_index = inline_index,
		.returns = last == RETURN,
	};
	uint32_t id = block_add(decoded->instructions, description);
	blocks[id].starts_function = is_in_function && address == range->start;
	blocks[id].kills_flags = !decoded->is_volatile && flags_are_dead(decoded, 0);
	for (int i = 0; block_ends_in_call(id) && module_is_go(area->module) && i < decoded->length;
	     i++)
		if (decoded->instructions[i].shape.switches_stack)
			blocks[id].calls_scheduler = true;
	CALL_HOOKS(new_block, id, decoded);
	return id;
}
