// An outermost loop is a strongly connected component of the control flow that has a link in it.
// Its inner loops are the components that are left without the links to its header.
#include "collect/loops/binary_loops.h"

#include "base/map.h"
#include "collect/loops/callee_work.h"
#include "collect/loops/chains.h"
#include "collect/loops/clocked_loops.h"
#include "collect/loops/control_flow.h"
#include "collect/loops/kept_lanes.h"
#include "collect/loops/remainders.h"

// An estimate gets a note if it makes up this share of a loop, and that loop has this share of all
// flops or LARGE_SHARE of all bytes.
#define NOTABLE_SHARE 0.01
#define LARGE_SHARE 0.1

// Loops that are nested deeper are part of the one around them.
enum { MAX_DEPTH = 8 };

struct shape {
	uint32_t header; // the instruction at which the loop was entered most often
	uint64_t header_entries, closing_rank, most_flops;
	bool entries_are_a_bound;
};

struct finder {
	struct executed_code *code;
	struct counted_loops *counted;
	struct control_flow flow;
	uint32_t *loop_of; // by node of the control flow, at the depth that is being searched
	ARRAY(struct shape) shapes; // by the loop's number
	struct map loops_and_threads;
};

static struct counted_loop *loop_numbered(const struct finder *finder, uint32_t number)
{
	return &finder->counted->loops.items[number - 1];
}

// Finds the loops one level below those of `loop_of`, or the outermost. Says whether there are any.
static bool number_loops(struct finder *finder)
{
	const struct recording *rec = finder->code->rec;
	struct executed *items = finder->code->instructions.items;
	AUTO_FREE uint32_t *outer = finder->loop_of;
	AUTO_ARRAY struct links links = { 0 };
	array_for_each (link, &finder->flow.links)
		if (!outer || (outer[link->from] && outer[link->from] == outer[link->to] &&
			       link->to != finder->shapes.items[outer[link->to]].header))
			array_push(&links, *link);
	size_t known = finder->counted->loops.count;
	uint32_t *component = components_find(finder->flow.node_count, &links);
	AUTO_FREE uint32_t *numbers = must_zalloc(finder->flow.node_count + 1, sizeof(*numbers));
	array_for_each (link, &links) {
		uint32_t *number = &numbers[component[link->from]];
		if (*number || component[link->from] != component[link->to])
			continue;
		const struct executed *member = &items[MIN(link->from, link->to)];
		const struct module *module = &rec->modules.items[member->module];
		struct counted_loop loop = {
			.parent = outer ? outer[link->from] : 0,
			.is_modelled = finder->code->has_traffic,
			.module = string_copy(recording_text(rec, module->path)),
			.symbol = string_copy(
				recording_text(rec, rec->functions.items[member->function].symbol)),
		};
		if (module->build_id)
			loop.build_id = string_copy(recording_text(rec, module->build_id));
		*number = array_push(&finder->counted->loops, loop) + 1;
	}
	array_extend(&finder->shapes, finder->counted->loops.count + 1);
	finder->loop_of = component;
	for (uint32_t node = 0; node < finder->flow.node_count; node++)
		finder->loop_of[node] = numbers[component[node]];
	for (uint32_t id = 1; id < finder->code->instructions.count; id++)
		items[id].loop = finder->loop_of[id] ?: items[id].loop;
	return finder->counted->loops.count > known;
}

static void find_entries(struct finder *finder)
{
	AUTO_FREE uint64_t *entries = must_zalloc(finder->flow.node_count, sizeof(*entries));
	for (size_t id = 0; id < finder->flow.links.count; id++) {
		const struct link *link = &finder->flow.links.items[id];
		uint32_t number = finder->loop_of[link->to];
		if (!number || finder->loop_of[link->from] == number)
			continue;
		entries[link->to] += link->runs;
		loop_numbered(finder, number)->counts[LOOP_ENTRIES] += link->runs;
		finder->shapes.items[number].entries_are_a_bound |=
			id >= finder->flow.exact_links && link->runs > 1;
	}
	for (uint32_t id = 1; id < finder->code->instructions.count; id++) {
		const struct executed *at = &finder->code->instructions.items[id];
		if (!finder->loop_of[id])
			continue;
		struct counted_loop *loop = loop_numbered(finder, at->loop);
		struct shape *shape = &finder->shapes.items[at->loop];
		loop->counts[LOOP_ENTRIES] += at->calls;
		if (shape->header && entries[id] + at->calls <= shape->header_entries)
			continue;
		shape->header = id;
		shape->header_entries = entries[id] + at->calls;
		loop->counts[LOOP_TRIPS] = at->runs;
		loop->closing = at->address;
	}
}

// Finds the instruction that gives each loop its source line, which is the loop's test: a branch
// back to the header, or else the one that left the loop most often. Any other edge back to the
// header may start at an unrelated instruction that the compiler moved there.
static void find_closings(struct finder *finder)
{
	array_for_each (link, &finder->flow.links) {
		uint32_t number = finder->loop_of[link->from];
		if (!number || link->from >= finder->code->instructions.count)
			continue;
		const struct executed *at = &finder->code->instructions.items[link->from];
		struct shape *shape = &finder->shapes.items[number];
		uint64_t rank = finder->loop_of[link->to] != number ? 2 + link->runs
								    : link->to == shape->header;
		if (at->work.flow == FLOW_BRANCH && rank >= 2 &&
		    at->work.target == finder->code->instructions.items[shape->header].address)
			rank = UINT64_MAX;
		if (rank > shape->closing_rank) {
			shape->closing_rank = rank;
			loop_numbered(finder, number)->closing = at->address;
		}
	}
}

static void add_lines(const struct recording *rec, const struct executed *at,
		      struct counted_loop *loop)
{
	size_t front = 0;
	for (uint32_t frame = rec->location_frames.items[at->location]; frame;
	     frame = rec->frames.items[frame].inlined_into) {
		uint32_t line = rec->frames.items[frame].line;
		size_t last = array_push(&loop->lines, line);
		if (at->address == loop->closing) {
			loop->lines.items[last] = loop->lines.items[front];
			loop->lines.items[front++] = line;
		}
	}
}

static void add_instruction(struct finder *finder, const struct executed *at)
{
	struct counted_loop *loop = loop_numbered(finder, at->loop);
	executed_add(at, loop->counts);
	if (at->traffic[TRAFFIC_STRIDED] > loop->most_strided) {
		loop->most_strided = at->traffic[TRAFFIC_STRIDED];
		loop->stride = at->traffic[TRAFFIC_STRIDE];
	}
	uint64_t flops = at->runs * instruction_flops(&at->work);
	for (uint32_t number = at->loop; number; number = loop_numbered(finder, number)->parent) {
		struct counted_loop *around = loop_numbered(finder, number);
		struct shape *shape = &finder->shapes.items[number];
		if (!around->busiest || flops > shape->most_flops) {
			shape->most_flops = flops;
			around->busiest = at->address;
		}
		if (!around->parent)
			add_lines(finder->code->rec, at, around);
	}
	if (!loop->code.count || loop->code.items[loop->code.count - 1].end < at->address)
		array_push(&loop->code, (struct code_range){ at->address });
	struct code_range *last = &loop->code.items[loop->code.count - 1];
	last->end = MAX(last->end, at->address + at->work.size);
}

static void add_threads(void *context, const struct event_batch *batch)
{
	struct finder *finder = context;
	for (size_t i = 0; i < batch->count; i++) {
		uint32_t id = executed_code_at_stack(finder->code, batch->columns[INSN_STACK][i]);
		uint32_t number = finder->code->instructions.items[id].loop;
		if (!number)
			continue;
		uint32_t *seen = map_slot(&finder->loops_and_threads,
					  map_pair(number, batch->columns[INSN_THREAD][i]));
		loop_numbered(finder, number)->threads += !*seen;
		*seen = true;
	}
}

static void add_inner_loops(struct counted_loops *counted, struct estimated_work *estimated)
{
	for (size_t i = counted->loops.count; i--;) {
		uint32_t parent = counted->loops.items[i].parent;
		if (!parent)
			continue;
		counted_loop_add(&counted->loops.items[parent - 1], &counted->loops.items[i],
				 LOOP_BYTES_LOADED);
		estimated[parent - 1].flops += estimated[i].flops;
		estimated[parent - 1].bytes += estimated[i].bytes;
	}
}

static bool is_notable(double part, uint64_t whole)
{
	return part > NOTABLE_SHARE * (double)whole;
}

static char *estimate_note(const char *function, struct estimated_work estimated, uint64_t flops,
			   uint64_t bytes)
{
	AUTO_FREE char *of_flops = flops ? string_format("%.0f%% of the flops and ",
							 100 * estimated.flops / (double)flops)
					 : NULL;
	return string_format(
		"Of a loop in %s, %s%.0f%% of the bytes are an estimate: its share of functions that others call too.",
		function, of_flops ?: "", 100 * estimated.bytes / (double)MAX(bytes, 1));
}

static void note_doubts(const struct finder *finder, const struct estimated_work *estimated)
{
	const struct recording *rec = finder->code->rec;
	struct counted_loops *counted = finder->counted;
	uint64_t all_flops = 0, all_bytes = 0;
	array_for_each (loop, &counted->loops) {
		all_flops += loop->parent ? 0 : flops_among(loop->counts);
		all_bytes += loop->parent ? 0 : bytes_among(loop->counts);
	}
	array_for_each (loop, &counted->loops) {
		size_t i = loop - counted->loops.items;
		uint64_t flops = flops_among(loop->counts), bytes = bytes_among(loop->counts);
		bool is_numeric =
			is_notable((double)flops, bytes) && is_notable((double)flops, all_flops);
		if (loop->parent ||
		    (!is_numeric && (double)bytes < LARGE_SHARE * (double)all_bytes))
			continue;
		const struct shape *shape = &finder->shapes.items[i + 1];
		uint32_t function = finder->code->instructions.items[shape->header].function;
		const char *name = recording_text(rec, rec->functions.items[function].name);
		if (is_notable(estimated[i].flops, flops) || is_notable(estimated[i].bytes, bytes))
			array_push(&counted->notes,
				   estimate_note(name, estimated[i], flops, bytes));
		if (shape->entries_are_a_bound)
			array_push(&counted->notes,
				   string_format("The entries of a loop in %s are an upper bound.",
						 name));
	}
}

struct error *binary_loops_find(const struct recording_file *file, struct counted_loops *counted)
{
	AUTO(executed_code_release) struct executed_code code = { 0 };
	struct error *err = executed_code_load(file, &code, &counted->notes);
	if (err)
		return err;
	kept_lanes_find(&code);
	struct finder finder = { &code, counted };
	control_flow_find(&code, &finder.flow);
	for (int depth = 0; depth < MAX_DEPTH && number_loops(&finder); depth++) {
		find_entries(&finder);
		find_closings(&finder);
	}
	free(finder.flow.links.items);
	free(finder.loop_of);

	counted->clocked_function = clocked_loops_find(&code, counted);
	counted->has_timer = clocked_loops_have_timer(&code);
	AUTO_FREE bool *is_independent = chains_find(&code, counted);
	remainders_join_loops(&code);
	array_for_each (at, &code.instructions)
		if (at->loop)
			add_instruction(&finder, at);
	array_for_each (loop, &counted->loops)
		if (is_independent[loop - counted->loops.items])
			loop->counts[LOOP_INDEPENDENT_FLOPS] = flops_among(loop->counts);
	AUTO_FREE struct estimated_work *estimated =
		must_zalloc(counted->loops.count, sizeof(*estimated));
	callee_work_add(&code, counted, estimated);
	add_inner_loops(counted, estimated);
	note_doubts(&finder, estimated);
	free(finder.shapes.items);
	err = recording_file_scan(file, STREAM_INSTRUCTIONS, add_threads, &finder);
	map_release(&finder.loops_and_threads);
	return err;
}
