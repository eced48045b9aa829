#include "collect/count/results.h"

#include "collect/count/context_rows.h"

struct executed_block {
	context_hash context;
	uint32_t id;
	code_place start;
	uint64_t count, iterations;
};

struct results {
	struct run *run;
	struct thread_graph *graph;
	uint32_t thread;
	ARRAY(struct executed_block) blocks, copies; // the latter are those in copies of leaves
	uint64_t total, branches;
	struct context_rows contexts;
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
	if (block.inline_index && block.inline_index < executed.id)
		array_push(&results->copies, executed);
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
	for (size_t i = 0, end = results->copies.count; i < end; i++) {
		struct executed_block copy = results->copies.items[i];
		struct code_block block = code_image_block(results->graph->image, copy.id);
		if (block.returns)
			add_block(results,
				  (struct executed_block){ .id = copy.id - block.inline_index,
							   .count = copy.count });
	}
	array_for_each (detail, &replay->details)
		add_block(results, (struct executed_block){ detail->context, detail->block, 0,
							    detail->count, detail->iterations });
	array_sort(&results->blocks, by_context_and_start);
}

// Blocks overlap, but come in order, so their sums fit into a window that slides over the code.
enum { WINDOW_SIZE = 512 };
_Static_assert(WINDOW_SIZE > WIRE_MAX_BLOCK_LENGTH * 15, "a block must fit");

struct window {
	context_hash context;
	uint32_t parent; // the stack that it stands for
	code_place start, end;
	struct location location; // of `start`
	struct {
		uint64_t count, iterations;
	} sums[WINDOW_SIZE];
};

static void write_window_up_to(struct results *results, struct window *window, code_place end)
{
	for (end = MIN(end, window->end); window->start < end;
	     window->start++, window->location.address++) {
		__auto_type sum = &window->sums[window->start % WINDOW_SIZE];
		if (!sum->count && !sum->iterations)
			continue;
		uint32_t stack = stack_builder_child(&results->run->stacks, window->parent,
						     window->location);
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
			window.parent =
				results->graph->tells_sites_apart
					? context_rows_stack(&results->contexts, window.context)
					: STACK_CUT_NO_CALLERS;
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

static void add_calls_of_copies(const struct results *results)
{
	struct thread_graph *graph = results->graph;
	array_for_each (copy, &results->copies) {
		struct code_block block = code_image_block(graph->image, copy->id);
		uint32_t id = thread_graph_edge(graph, copy->id - block.inline_index,
						block.start - block.into_function, false);
		struct graph_edge *edge = &graph->edges.items[id];
		edge->calls += block.returns ? copy->count : 0;
		edge->inclusive += copy->count * block.length;
		edge->outermost += copy->count * block.length;
	}
}

static void write_edges(struct results *results)
{
	const struct thread_graph *graph = results->graph;
	array_for_each (edge, &graph->edges)
		if (edge->calls || edge->inclusive)
			writer_add_event(
				results->run->writer, STREAM_EDGES,
				(uint64_t[]){
					results->thread,
					edge->site ? run_location_id(results->run,
								     graph->sites.items[edge->site])
						   : 0,
					run_location_id(
						results->run,
						graph->functions.items[edge->function].entry),
					edge->calls, edge->inclusive, edge->outermost });
}

static void add_to_run(const struct results *results, const struct replay *replay)
{
	struct run *run = results->run;
	run->total += results->total;
	run->branches += results->branches;
	run->unmatched_returns += replay->flow.unmatched_returns;
	run->entered_region |= replay->graph.entered_region;
	for (size_t id = 1; id < replay->regions.count; id++) {
		uint32_t name = intern_text(&run->region_names,
					    intern_get(&replay->region_names, id).bytes);
		array_extend(&run->region_instructions, (size_t)name + 1);
		run->region_instructions.items[name] += replay->regions.items[id].instructions;
		if (replay->regions.items[id].depth && !replay->regions.items[id].is_inherited)
			recording_add_note(
				run->rec,
				"The region '%s' was still open when its thread ended, so it includes all that ran until then, such as exit handlers.",
				intern_get(&replay->region_names, id).bytes);
	}
	// Its events and its counters are independent witnesses.
	if (replay->graph.shadow.now != results->total)
		describe_gap(run->rec, "the program overwrote its counters");
}

void results_write(struct replay *replay, const uint64_t *counters, uint32_t thread_row)
{
	struct results results = { replay->graph.run, &replay->graph, thread_row };
	gather_blocks(&results, replay, counters);
	replay_finish(replay, results.total);
	add_calls_of_copies(&results);

	pthread_mutex_lock(&results.run->lock);
	context_rows_init(&results.contexts, &replay->graph, thread_row);
	// Locations are smallest in the file, and quickest to name, in the order of their
	// addresses.
	write_instructions(&results);
	if (replay->graph.keeps_contexts)
		context_rows_write(&results.contexts);
	write_edges(&results);
	add_to_run(&results, replay);
	pthread_mutex_unlock(&results.run->lock);
	context_rows_release(&results.contexts);
	free(results.blocks.items);
	free(results.copies.items);
}
