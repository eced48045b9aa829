#include "collect/count/results.h"

struct executed_block {
	uint32_t context, id;
	code_place start;
	uint64_t count, iterations;
};

struct results {
	struct run *run;
	struct call_graph *graph;
	uint32_t thread;
	ARRAY(struct executed_block) blocks;
	uint64_t total, branches;
	uint32_t *stacks; // by context
};

static void add_block(struct results *results, struct executed_block executed)
{
	if (!executed.count && !executed.iterations)
		return;
	struct code_block block = code_image_block(results->graph->image, executed.id);
	executed.start = block.start;
	results->total += executed.count * block.length;
	results->branches += block.ends_in_branch ? executed.count : 0;
	if (block.length)
		array_push(&results->blocks, executed);
}

static int by_context_and_start(const void *left, const void *right)
{
	const struct executed_block *a = left, *b = right;
	return a->context != b->context ? COMPARE(a->context, b->context)
					: COMPARE(a->start, b->start);
}

static void gather_blocks(struct results *results, const struct replay *replay,
			  const uint64_t *counters)
{
	uint32_t count = code_image_block_count(results->graph->image);
	for (uint32_t id = 1; id < count; id++)
		add_block(results,
			  (struct executed_block){ .id = id,
						   .count = counters[id] +
							    results->graph->blocks[id].count });
	array_for_each (detail, &replay->details)
		add_block(results, (struct executed_block){ detail->context, detail->block, 0,
							    detail->count, detail->iterations });
	array_sort(&results->blocks, by_context_and_start);
}

static uint32_t stack_on(struct results *results, uint32_t parent, code_place place)
{
	struct location location = run_location(results->run, place);
	return stack_builder_add(&results->run->stacks, parent, &location, 1);
}

static uint32_t location_id(struct results *results, code_place place)
{
	return stack_builder_location(&results->run->stacks, run_location(results->run, place));
}

static code_place entry_of(const struct results *results, uint32_t context)
{
	const struct call_graph *graph = results->graph;
	return graph->functions
		.items[graph->edges.items[graph->contexts.items[context].edge].function]
		.entry;
}

// Where sites are told apart, a context's stack leaves out its own function.
static uint32_t stack_of_context(struct results *results, uint32_t id)
{
	const struct call_graph *graph = results->graph;
	const struct graph_context *context = &graph->contexts.items[id];
	uint32_t parent = results->stacks[context->parent];
	if (!graph->tells_sites_apart)
		return stack_on(results, parent, entry_of(results, id));
	if (context->parent < FIRST_CONTEXT)
		return parent;
	uint32_t site = graph->edges.items[context->edge].site;
	return stack_on(results, parent,
			site ? graph->sites.items[site] : entry_of(results, context->parent));
}

static void write_contexts(struct results *results)
{
	const struct call_graph *graph = results->graph;
	size_t count = graph->contexts.count;
	AUTO_FREE bool *is_needed = must_zalloc(count, sizeof(*is_needed));
	for (size_t id = count; id-- > FIRST_CONTEXT;) {
		const struct graph_context *context = &graph->contexts.items[id];
		is_needed[id] |= context->calls || context->self;
		is_needed[context->parent] |= is_needed[id];
		results->run->cut_instructions += context->parent == CUT_ROOT ? context->self : 0;
	}
	results->stacks[WHOLE_ROOT] = STACK_COMPLETE;
	results->stacks[CUT_ROOT] = STACK_CUT_TOO_MANY;
	for (size_t id = FIRST_CONTEXT; id < count; id++) {
		const struct graph_context *context = &graph->contexts.items[id];
		if (!is_needed[id])
			continue;
		uint32_t stack = results->stacks[id] = stack_of_context(results, id);
		if (!graph->tells_sites_apart && (context->calls || context->self))
			writer_add_event(results->run->writer, STREAM_CONTEXTS,
					 (uint64_t[]){ results->thread, stack, context->calls,
						       context->self });
		else if (context->calls)
			writer_add_event(
				results->run->writer, STREAM_INSTRUCTIONS,
				(uint64_t[]){ results->thread,
					      stack_on(results, stack, entry_of(results, id)),
					      context->calls, 0, 0 });
	}
}

// Blocks overlap, but come in order, so their sums fit into a window that slides over the code.
enum { WINDOW_SIZE = 512 };
_Static_assert(WINDOW_SIZE > WIRE_MAX_BLOCK_LENGTH * 15, "a block must fit");

struct window {
	uint32_t context;
	code_place start, end;
	struct location location; // of `start`
	struct {
		uint64_t count, iterations;
	} sums[WINDOW_SIZE];
};

static void write_window_up_to(struct results *results, struct window *window, code_place end)
{
	uint32_t parent = results->graph->tells_sites_apart ? results->stacks[window->context]
							    : STACK_CUT_NO_CALLERS;
	for (end = MIN(end, window->end); window->start < end;
	     window->start++, window->location.address++) {
		__auto_type sum = &window->sums[window->start % WINDOW_SIZE];
		if (!sum->count && !sum->iterations)
			continue;
		uint32_t stack =
			stack_builder_add(&results->run->stacks, parent, &window->location, 1);
		writer_add_event(
			results->run->writer, STREAM_INSTRUCTIONS,
			(uint64_t[]){ results->thread, stack, 0, sum->count, sum->iterations });
		sum->count = sum->iterations = 0;
	}
}

static void write_instructions(struct results *results)
{
	struct window window = { 0 };
	array_for_each (executed, &results->blocks) {
		write_window_up_to(results, &window,
				   executed->context == window.context ? executed->start
								       : UINT64_MAX);
		if (window.start == window.end) {
			window.start = window.end = executed->start;
			window.context = executed->context;
			window.location = run_location(results->run, executed->start);
		}
		struct code_block block = code_image_block(results->graph->image, executed->id);
		code_place place = executed->start;
		for (int i = 0; i < block.length; place += block.sizes[i++] % 16) {
			window.sums[place % WINDOW_SIZE].count += executed->count;
			window.sums[place % WINDOW_SIZE].iterations +=
				i + 1 == block.length ? executed->iterations : 0;
			window.end = MAX(window.end, place + 1);
		}
	}
	write_window_up_to(results, &window, UINT64_MAX);
}

static void write_edges(struct results *results)
{
	const struct call_graph *graph = results->graph;
	array_for_each (edge, &graph->edges)
		if (edge->calls || edge->inclusive)
			writer_add_event(
				results->run->writer, STREAM_EDGES,
				(uint64_t[]){
					results->thread,
					edge->site ? location_id(results,
								 graph->sites.items[edge->site])
						   : 0,
					location_id(results,
						    graph->functions.items[edge->function].entry),
					edge->calls, edge->inclusive, edge->outermost });
}

static void add_to_run(const struct results *results, const struct replay *replay)
{
	struct run *run = results->run;
	run->branches += results->branches;
	run->unmatched_returns += replay->flow.unmatched_returns;
	run->entered_region |= replay->graph.entered_region;
	for (size_t id = 1; id < replay->marks.count; id++) {
		uint32_t name =
			intern_text(&run->mark_names, intern_get(&replay->mark_names, id).bytes);
		array_extend(&run->marked_instructions, (size_t)name + 1);
		run->marked_instructions.items[name] += replay->marks.items[id].instructions;
	}
	// Its events and its counters are independent witnesses.
	if (replay->graph.now != results->total)
		run_report_gap(run, "the program overwrote its counters");
}

void results_write(struct replay *replay, const uint64_t *counters, uint32_t thread_row)
{
	struct results results = { replay->graph.run, &replay->graph, thread_row };
	gather_blocks(&results, replay, counters);
	replay_finish(replay, results.total);
	results.stacks = must_zalloc(replay->graph.contexts.count, sizeof(*results.stacks));

	pthread_mutex_lock(&results.run->lock);
	// Locations are smallest in the file, and quickest to name, in the order of their
	// addresses.
	if (!replay->graph.tells_sites_apart)
		write_instructions(&results);
	write_contexts(&results);
	if (replay->graph.tells_sites_apart)
		write_instructions(&results);
	write_edges(&results);
	add_to_run(&results, replay);
	pthread_mutex_unlock(&results.run->lock);
	free(results.stacks);
	free(results.blocks.items);
}
