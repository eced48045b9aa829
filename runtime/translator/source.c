#include "translator/source.h"

#include <sys/mman.h>

#include "translator/blocks.h"

static bool is_volatile(const struct region *region)
{
	return region->is_shared || (region->protection & PROT_WRITE);
}

enum decode_result source_read(uint64_t address, struct source *source)
{
	source->length = 0;
	struct region *region = region_at(address);
	if (!region || !(region->protection & PROT_EXEC))
		return CUT_SHORT;
	if (!source_range_holds(source, address))
		source->range = code_range_at(region, address);
	source->is_volatile = is_volatile(region);
	uint64_t limit =
		address +
		regions_accessible_size(
			address, (WIRE_MAX_BLOCK_LENGTH + 1) * MAX_INSTRUCTION_SIZE + 1, PROT_EXEC);
	bool loads_stack_pointer = false;
	while (source->length < WIRE_MAX_BLOCK_LENGTH &&
	       address < MIN(source->range.end, region->end)) {
		struct instruction *instruction = &source->instructions[source->length];
		struct shape *shape = &instruction->shape;
		enum decode_result result = decode(address, limit - address, instruction);
		if (result != DECODED && !source->length)
			return result;
		// The mark that ends a region is not part of it, so it stands alone.
		if (result != DECODED || (shape->kind == MARK_END && source->length))
			break;
		source->length++;
		address += shape->size;
		loads_stack_pointer |= shape->loads_stack_pointer;
		if (shape->kind == INDIRECT_JUMP && loads_stack_pointer)
			shape->kind = UNWINDING_JUMP;
		if (shape->kind != PLAIN || (source->is_volatile && shape->may_change_code))
			break;
	}
	region->has_blocks = true;
	if (address > region->end) {
		region_next(region)->has_blocks = true;
		source->is_volatile |= is_volatile(region_next(region));
	}
	return DECODED;
}

// Whether it sets all flags before it reads any.
static bool ignores_flags(const struct source *source)
{
	for (int i = 0; i < source->length && !source->is_volatile; i++)
		if (source->instructions[i].shape.kills_flags ||
		    source->instructions[i].shape.reads_flags)
			return source->instructions[i].shape.kills_flags;
	return false;
}

static const char *mark_name(const struct instruction *instruction)
{
	if (instruction->shape.kind != MARK_BEGIN && instruction->shape.kind != MARK_END)
		return NULL;
	const char *name = (const char *)instruction_operand_address(instruction);
	size_t readable = regions_accessible_size((uint64_t)name, WIRE_TEXT_SIZE, PROT_READ);
	for (size_t i = 0; i < readable; i++)
		if (!name[i])
			return name;
	return readable == WIRE_TEXT_SIZE ? name : "";
}

// A block that may run next and is there already, or 0.
static uint32_t known_successor(const struct source *source, const struct block *block)
{
	const struct instruction *last = source_last(source);
	const struct block *call = block - block->after_call;
	if (last->shape.kind == RETURN)
		return block->after_call ? block_at(call->address + call->size) : 0;
	bool jumps = last->shape.kind == JUMP || last->shape.kind == CONDITIONAL_JUMP;
	uint32_t target = jumps ? block_at(branch_target(last)) : 0;
	return target ? target : block_at(instruction_end(last));
}

// Neighbours that add to one clock would wait for each other.
static uint8_t choose_clock(const struct source *source, const struct block *block)
{
	uint8_t clock = (block[-1].clock + 1) % WIRE_CLOCKS;
	uint32_t successor = known_successor(source, block);
	return successor && blocks[successor].clock == clock ? (clock + 1) % WIRE_CLOCKS : clock;
}

uint32_t source_register(const struct source *source, uint8_t after_call)
{
	uint64_t address = source->instructions[0].address;
	const struct region *region = region_at(address);
	const struct code_range *range = &source->range;
	enum instruction_kind last = source_last(source)->shape.kind;
	bool is_in_function = range->is_function && !range->is_stubs;
	struct wire_block description = {
		.address = region->module ? address + region->file_bias : address,
		.module = module_index(region->module),
		.into_function = is_in_function ? address - range->start : 0,
		.length = source->length,
		.place = range->is_stubs  ? WIRE_IN_STUB
			 : is_in_function ? WIRE_IN_FUNCTION
					  : WIRE_ELSEWHERE,
		.ends_in_branch = last >= JUMP && last <= UNWINDING_JUMP && last != TRANSACTION,
		.after_call = after_call,
		.returns = last == RETURN,
	};
	uint32_t id = block_add(source->instructions, description, mark_name(source_last(source)));
	blocks[id].starts_function = is_in_function && address == range->start;
	blocks[id].ignores_flags = ignores_flags(source);
	blocks[id].clock = choose_clock(source, &blocks[id]);
	return id;
}
