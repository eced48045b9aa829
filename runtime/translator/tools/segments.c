#include "translator/tools/segments.h"

#include "translator/base/vm_areas.h"

enum { MAX_STEPS = 3 * WIRE_MAX_BLOCK_LENGTH };
_Static_assert(MAX_RECORD_WORDS * sizeof(uint64_t) < 1 << TAG_SIZE_BITS, "a size must fit");
_Static_assert(WIRE_MAX_SEGMENTS * sizeof(struct segment) + WIRE_MAX_SITES * sizeof(struct step) <=
		       SEGMENTS_SIZE,
	       "all segments must fit");

char *segments;
static uint32_t used, segment_count = 1, site_count = 1;

static struct step *add_step(struct segment *segment, const struct basic_block *decoded, int index,
			     enum cache_name name)
{
	struct step *step = &segment->steps[segment->step_count++];
	*step = (struct step){ .shift = __builtin_ctz(shared->simulation.caches[name].line_size),
			       .instruction = index,
			       .offset = decoded->instructions[index].address - segment->address };
	return step;
}

// The line that the instruction before has ended in is the newest of its cache, so a fetch from
// there changes nothing.
static void add_fetch(struct segment *segment, const struct basic_block *decoded, int index)
{
	const struct instruction *instruction = &decoded->instructions[index];
	uint64_t last = instruction_end(instruction) - 1;
	uint32_t line_size = shared->simulation.caches[CACHE_I1].line_size;
	if (index && last / line_size == (instruction->address - 1) / line_size)
		return;
	struct step *step = add_step(segment, decoded, index, CACHE_I1);
	step->is_fetch = true;
	step->span = index ? 0 : instruction->shape.size - 1;
	step->displacement = (last - step->span) | FETCH_BIT;
}

// As in callgrind, an access that is larger than a line is cut to that size.
static void add_access(struct segment *segment, const struct basic_block *decoded,
		       const struct planned_access *access)
{
	const struct simulation *settings = &shared->simulation;
	struct step *step = add_step(segment, decoded, access->instruction, CACHE_D1);
	step->displacement =
		access->displacement + (access->kind == THREAD_ACCESS ? THREAD_BIT : 0);
	step->word = access->word;
	step->span = MIN(access->size, settings->caches[CACHE_D1].line_size) - 1;
	step->writes = access->writes;
	step->kind = access->kind;
	step->bypasses_caches = access->bypasses_caches && settings->of_traffic;
	segment->is_unusual |= step->kind >= REPEATED_ACCESS || step->bypasses_caches;
}

static uint8_t branch_kind(const struct instruction *last)
{
	switch (last->shape.kind) {
	case CONDITIONAL_JUMP:
	case COUNTED_JUMP:
		return WIRE_CONDITIONAL;
	case INDIRECT_JUMP:
	case INDIRECT_CALL:
	case UNWINDING_JUMP:
		return WIRE_INDIRECT;
	default:
		return 0;
	}
}

uint32_t segment_add(uint32_t block, const struct basic_block *decoded, int first,
		     const struct access_plan *plan)
{
	const struct simulation *settings = &shared->simulation;
	if (settings->of_traffic && !plan->access_count)
		return 0;
	if (segment_count == WIRE_MAX_SEGMENTS || site_count + MAX_STEPS >= WIRE_MAX_SITES) {
		report_gap("%s runs more code than the simulation has room for", program_path);
		return 0;
	}
	if (!segments)
		segments = own_memory(SEGMENTS_SIZE);
	uint64_t address = decoded->instructions[0].address;
	struct segment *segment = (struct segment *)(segments + used);
	const struct instruction *last = last_instruction(decoded);
	*segment = (struct segment){
		address,
		code_place_of(vm_area_at(address), address),
		instruction_end(last),
		segment_count++,
		block,
		site_count,
		last->address - address,
		last->address % (1 << ADDRESS_BITS),
		.first = first,
		.lanes = plan->lanes,
	};
	if (settings->of_branches && plan->end == decoded->length)
		segment->branch = branch_kind(last);
	const struct planned_access *access = plan->accesses;
	for (int index = first; index < plan->end; index++) {
		if (settings->of_caches)
			add_fetch(segment, decoded, index);
		for (; access < plan->accesses + plan->access_count && access->instruction == index;
		     access++)
			add_access(segment, decoded, access);
	}
	uint32_t tag =
		(used / sizeof(struct step)) << TAG_SIZE_BITS | plan->word_count * sizeof(uint64_t);
	// The tag is the record's first word, which is what a constant address has added to it.
	for (int i = 0; i < segment->step_count; i++)
		segment->steps[i].displacement -= segment->steps[i].word ? 0 : tag;
	used += sizeof(*segment) + segment->step_count * sizeof(struct step);
	site_count += segment->step_count + (segment->branch != 0);
	return tag;
}
