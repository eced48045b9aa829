#include "translator/tools/segments.h"

#include "translator/base/table.h"
#include "translator/base/vm_areas.h"
#include "translator/engine/arch.h"

enum { MAX_STEPS = (1 + MAX_MEMORY_ACCESSES) * WIRE_MAX_BLOCK_LENGTH };
_Static_assert(MAX_STEPS < UINT8_MAX && 2 * MAX_STEPS <= MAX_LINE_TESTS, "a block must fit");

struct segment **segments;
uint64_t *segment_addresses;
static struct segment *unused;
static uint32_t segment_count = LAST_SEGMENT, site_count = 1;
static uint32_t first_of_block; // among the segments, for the latest block
static struct table call_ids;

static bool has_room(void)
{
	bool is_left = segment_count < WIRE_MAX_SEGMENTS &&
		       site_count + MAX_STEPS < WIRE_MAX_SITES &&
		       call_ids.count + 1 < WIRE_MAX_SIMULATED_CALLS;
	if (!is_left)
		report_gap("%s runs more code than the simulation has room for", program_path);
	return is_left;
}

// A taken branch is followed by its target, or by exits from calls. The other way may be followed
// by those only if it leaves the function.
static bool tags_show_outcome(const struct segment *segment, const struct basic_block *decoded)
{
	uint64_t target = arch_branch_target(last_instruction(decoded));
	return is_in_range(decoded, segment->next) &&
	       (target == segment->next || segment_tag(0, target) != segment_tag(0, segment->next));
}

static bool can_be_replayed(const struct segment *segment, const struct basic_block *decoded)
{
	for (int i = 0; i < segment->step_count; i++)
		if (segment->steps[i].kind >= REPEATED_ACCESS || segment->steps[i].bypasses_caches)
			return false;
	return segment->ending != ENDS_IN_CONDITIONAL || tags_show_outcome(segment, decoded);
}

// Takes `unused`, which has been filled in. Returns its tag.
static uint32_t complete(void)
{
	struct segment *segment = segments[segment_count] = unused;
	segment->id = segment_count++;
	segment->first_site = site_count;
	site_count += segment->step_count + segment_branches(segment);
	unused = (struct segment *)(segment->steps + segment->step_count);
	segment_addresses[segment->id] = segment->address;
	return segment_tag(segment->id, segment->address);
}

void segments_start(void)
{
	segments = own_memory(WIRE_MAX_SEGMENTS * sizeof(void *));
	segment_addresses = own_memory(WIRE_MAX_SEGMENTS * sizeof(uint64_t));
	unused = own_memory(WIRE_MAX_SEGMENTS * sizeof(struct segment) +
			    WIRE_MAX_SITES * sizeof(struct step));
	unused->word_count = 1;
	complete();
}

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
	step->displacement = last - step->span;
}

// The round before has left each line of an unrolled loop the newest of its set, if they have a set
// each.
static bool fetches_again(const struct segment *segment)
{
	struct cache_geometry first = shared->simulation.caches[CACHE_I1];
	return blocks[segment->block].earlier_rounds &&
	       (segment->next - 1) / first.line_size - segment->address / first.line_size <
		       first.sets;
}

// As in callgrind, an access that is larger than a line is cut to that size.
static void add_access(struct segment *segment, const struct basic_block *decoded,
		       const struct planned_access *access)
{
	const struct simulation *settings = &shared->simulation;
	struct step *step = add_step(segment, decoded, access->instruction, CACHE_D1);
	step->displacement = access->displacement;
	step->word = access->word ? segment->word_count - 1 + access->word : 0;
	step->span = MIN(access->size, settings->caches[CACHE_D1].line_size) - 1;
	step->writes = access->writes;
	step->kind = access->kind;
	step->bypasses_caches = access->bypasses_caches && settings->of_traffic;
	if (step->kind < REPEATED_ACCESS && settings->of_caches)
		++*(step->writes ? &segment->writes : &segment->reads);
}

static enum replay_ending ending_of(const struct instruction *last)
{
	switch (last->shape.kind) {
	case CONDITIONAL_JUMP:
	case COUNTED_JUMP:
		return ENDS_IN_CONDITIONAL;
	case INDIRECT_JUMP:
	case INDIRECT_CALL:
	case UNWINDING_JUMP:
		return ENDS_IN_INDIRECT;
	default:
		return ENDS_PLAINLY;
	}
}

uint32_t segment_open(uint32_t block, const struct basic_block *decoded, int first)
{
	first_of_block = first ? first_of_block : segment_count;
	if (!has_room())
		return 0;
	uint64_t address = decoded->instructions[0].address;
	const struct instruction *last = last_instruction(decoded);
	*unused = (struct segment){
		address,	code_place_of(vm_area_at(address), address), instruction_end(last),
		.block = block, .branch_offset = last->address - address,    .word_count = 1,
		.first = first,
	};
	return segment_tag(segment_count, address);
}

void segment_extend(const struct basic_block *decoded, int first, const struct access_plan *plan)
{
	const struct simulation *settings = &shared->simulation;
	struct segment *segment = unused;
	const struct planned_access *access = plan->accesses;
	for (int index = first; index < plan->end; index++) {
		if (settings->of_caches && !fetches_again(segment))
			add_fetch(segment, decoded, index);
		for (; access < plan->accesses + plan->access_count && access->instruction == index;
		     access++)
			add_access(segment, decoded, access);
	}
	segment->word_count += plan->word_count - 1;
	segment->lanes = plan->lanes;
	if (settings->of_branches && plan->end == decoded->length)
		segment->ending = ending_of(last_instruction(decoded));
}

void segment_close(const struct basic_block *decoded)
{
	unused->can_be_replayed = can_be_replayed(unused, decoded);
	complete();
}

void segments_claim_stub(uint32_t edge)
{
	for (uint32_t id = first_of_block; id < segment_count; id++)
		segments[id]->stub_of = edge;
}

uint32_t simulated_call_id(uint32_t call)
{
	uint64_t key = without_flags(call) + 1;
	if (!table_get(&call_ids, key) && has_room())
		table_set(&call_ids, key, call_ids.count + 1);
	return table_get(&call_ids, key);
}

static uint32_t add_call(uint32_t call, uint64_t address, enum replay_ending ending)
{
	uint32_t id = simulated_call_id(call);
	if (!has_room())
		return 0;
	*unused = (struct segment){ address,	     .call = call,     .call_id = id,
				    .word_count = 1, .ending = ending, .can_be_replayed = true };
	return complete();
}

uint32_t segment_add_entry(uint32_t call, uint64_t callee)
{
	return add_call(call, callee, ENTERS_CALL);
}

uint32_t segment_add_exit(uint32_t call)
{
	return add_call(call, 0, LEAVES_CALL);
}
