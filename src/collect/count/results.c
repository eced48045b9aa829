#include "collect/count/results.h"

#include <math.h>

#include "base/map.h"
#include "base/sort.h"
#include "collect/count/context_fit.h"
#include "collect/count/context_rows.h"

struct executed_block {
	code_place start;
	const uint8_t *sizes;
	uint32_t length;
	uint32_t parent; // the stack that its instructions stand on
	uint64_t count, iterations;
};

struct results {
	struct run *run;
	const struct wire_slot *slot;
	uint32_t thread;
	struct thread_counts counts;
	struct context_tree tree;
	ARRAY(struct executed_block) blocks;
};

// Takes each block's runs in a context off its count. What is left ran in contexts that were
// dropped. Returns the iterations that were taken, by block.
static uint64_t *gather_leaves(struct results *results)
{
	struct thread_counts *counts = &results->counts;
	uint64_t *iterations = must_zalloc(counts->blocks.count + 1, sizeof(*iterations));
	AUTO_FREE uint32_t *stacks = context_rows_write_calls(results->run, &results->tree,
							      counts->image, results->thread);
	array_for_each (leaf, &results->tree) {
		if (leaf->kind != CONTEXT_OF_BLOCK || leaf->block >= counts->blocks.count)
			continue;
		uint64_t runs = MIN(leaf->calls, counts->blocks.items[leaf->block]);
		counts->blocks.items[leaf->block] -= runs;
		iterations[leaf->block] += leaf->iterations;
		struct code_block block = code_image_block(counts->image, leaf->block);
		array_push(&results->blocks,
			   (struct executed_block){ block.start, block.sizes, block.length,
						    stacks[leaf->parent], runs, leaf->iterations });
	}
	return iterations;
}

static void gather_blocks(struct results *results)
{
	bool has_leaves = results->run->options->contexts == CONTEXTS_INSTRUCTION;
	AUTO_FREE uint64_t *taken = has_leaves ? gather_leaves(results) : NULL;
	array_reserve(&results->blocks, results->counts.blocks.count);
	for (uint32_t id = 1; id < results->counts.blocks.count; id++) {
		uint64_t runs = results->counts.blocks.items[id];
		if (!runs && !results->slot->has_cut_repeat)
			continue;
		struct code_block block = code_image_block(results->counts.image, id);
		uint64_t iterations =
			block.iterations_at ? results->slot->block_counts[block.iterations_at] : 0;
		iterations -= taken ? MIN(taken[id], iterations) : 0;
		if (block.length && (runs || iterations))
			array_push(&results->blocks,
				   (struct executed_block){ block.start, block.sizes, block.length,
							    has_leaves ? STACK_CUT_TOO_MANY
								       : STACK_CUT_NO_CALLERS,
							    runs, iterations });
	}
}

// By parent, and then by start. The values are indexes of blocks.
static void order_blocks(const struct results *results, struct keyed_list *order)
{
	const struct executed_block *blocks = results->blocks.items;
	array_reserve(order, results->blocks.count);
	for (uint32_t i = 0; i < results->blocks.count; i++)
		array_push(order, (struct keyed){ blocks[i].start, i });
	keyed_sort(order);
	if (results->run->options->contexts != CONTEXTS_INSTRUCTION)
		return;
	array_for_each (entry, order)
		entry->key = blocks[entry->value].parent;
	keyed_sort(order);
}

// Blocks overlap, but come in order, so their sums fit into a window that slides over the code.
enum { WINDOW_SIZE = 512, WORD_BITS = 64 };
_Static_assert(WINDOW_SIZE > WIRE_MAX_BLOCK_LENGTH * 15, "a block must fit");

struct window {
	uint32_t parent;
	code_place start, end;
	struct location location;		// of `start`
	uint64_t used[WINDOW_SIZE / WORD_BITS]; // a bit for each of the sums
	struct {
		uint64_t count, iterations;
	} sums[WINDOW_SIZE];
};

static void write_sum(struct results *results, struct window *window, code_place place)
{
	struct run *run = results->run;
	__auto_type sum = &window->sums[place % WINDOW_SIZE];
	if (!sum->count && !sum->iterations)
		return;
	struct location at = { window->location.module,
			       window->location.address + (place - window->start) };
	uint32_t stack = stack_builder_node(
		&run->stacks,
		(struct stack_node){ window->parent, stack_builder_location(&run->stacks, at) });
	uint64_t cycles = run->options->simulation.of_traffic ? 0 : sum->count;
	writer_add_event(run->writer, STREAM_INSTRUCTIONS,
			 (uint64_t[COUNT_COLUMNS]){ results->thread, stack, 0, sum->count,
						    sum->iterations, cycles });
	sum->count = sum->iterations = 0;
}

static void write_window_up_to(struct results *results, struct window *window, code_place end)
{
	end = MIN(end, window->end);
	while (window->start < end) {
		size_t skipped = window->start % WORD_BITS;
		size_t length = MIN(WORD_BITS - skipped, end - window->start);
		uint64_t *word = &window->used[window->start % WINDOW_SIZE / WORD_BITS];
		uint64_t bits = *word >> skipped & UINT64_MAX >> (WORD_BITS - length);
		for (*word ^= bits << skipped; bits; bits &= bits - 1)
			write_sum(results, window, window->start + __builtin_ctzll(bits));
		window->start += length;
		window->location.address += length;
	}
}

static void add_to_window(struct window *window, const struct executed_block *block)
{
	code_place place = block->start, last = place;
	for (uint32_t i = 0; i < block->length; place += block->sizes[i++] % 16) {
		last = place;
		window->sums[place % WINDOW_SIZE].count += block->count;
		window->used[place % WINDOW_SIZE / WORD_BITS] |= UINT64_C(1) << place % WORD_BITS;
	}
	if (block->length) {
		window->sums[last % WINDOW_SIZE].iterations += block->iterations;
		window->end = MAX(window->end, last + 1);
	}
}

static void write_instructions(struct results *results)
{
	enum { LOOKAHEAD = 8 };
	AUTO_ARRAY struct keyed_list order = { 0 };
	order_blocks(results, &order);
	const struct executed_block *blocks = results->blocks.items;
	struct window window = { 0 };
	for (size_t i = 0; i < order.count; i++) {
		if (i + 2 * (size_t)LOOKAHEAD < order.count) {
			__builtin_prefetch(&blocks[order.items[i + 2 * (size_t)LOOKAHEAD].value]);
			__builtin_prefetch(blocks[order.items[i + LOOKAHEAD].value].sizes);
		}
		const struct executed_block *block = &blocks[order.items[i].value];
		write_window_up_to(results, &window,
				   block->parent == window.parent ? block->start : UINT64_MAX);
		if (window.start == window.end) {
			window.start = window.end = block->start;
			window.parent = block->parent;
			window.location = run_location(results->run, block->start);
		}
		add_to_window(&window, block);
	}
	write_window_up_to(results, &window, UINT64_MAX);
}

// The translator may have several edges for one site and callee. They become one row.
static void write_edges(const struct results *results)
{
	struct run *run = results->run;
	struct row {
		uint32_t site, callee;
		struct edge_totals totals;
	};
	ARRAY(struct row) rows = { 0 };
	struct map row_ids = { 0 };
	array_reserve(&rows, results->counts.edges.count);
	map_reserve(&row_ids, results->counts.edges.count);
	array_for_each (edge, &results->counts.edges) {
		if (!edge->totals.calls && !edge->totals.inclusive)
			continue;
		struct code_block from = code_image_block(results->counts.image, edge->site);
		uint32_t site = from.length ? run_location_id(run, code_block_last(&from)) : 0;
		uint32_t callee = run_entry_id(run, edge->callee);
		uint32_t *id = map_slot(&row_ids, map_pair(site, callee));
		if (!*id)
			*id = array_push(&rows, (struct row){ site, callee }) + 1;
		struct edge_totals *totals = &rows.items[*id - 1].totals;
		totals->calls += edge->totals.calls;
		totals->inclusive += edge->totals.inclusive;
		totals->outermost += edge->totals.outermost;
	}
	array_for_each (row, &rows)
		writer_add_event(run->writer, STREAM_EDGES,
				 (uint64_t[]){ results->thread, row->site, row->callee,
					       row->totals.calls, row->totals.inclusive,
					       row->totals.outermost });
	map_release(&row_ids);
	free(rows.items);
}

// One sample stands for its period, and misjudges any set of contexts by at most half of that as a
// standard deviation. So does rounding with its unit. Periods grow with the thread's age, and their
// squares add up to this.
static double sampling_variance(const struct results *results)
{
	struct wire_tree tree = results->slot->tree;
	if (!tree.exact_cost || results->counts.total <= tree.exact_cost)
		return 0;
	double first_age = (double)tree.age_at_start + (double)tree.exact_cost;
	double last_age = (double)tree.age_at_start + (double)results->counts.total;
	double last_period = last_age / WIRE_SAMPLES_PER_LIFE;
	return (last_age * last_age - first_age * first_age) / (8.0 * WIRE_SAMPLES_PER_LIFE) +
	       (double)tree.roundings * last_period * last_period / 4;
}

static void write_contexts(struct results *results)
{
	struct run *run = results->run;
	context_tree_complete(&results->tree, &results->counts, results->slot);
	uint64_t counted = 0;
	array_for_each (context, &results->tree)
		counted += context->self;
	if (counted != results->counts.total || results->slot->tree.exact_cost) {
		double variance = sampling_variance(results);
		uint64_t shared_out = context_tree_fit(
			&results->tree, &results->counts,
			(uint64_t)(STANDARD_ERRORS * sqrt(variance)) + WIRE_MAX_BLOCK_LENGTH);
		run->shared_out += variance ? shared_out : 0;
		run->variance += variance;
	}
	context_rows_write(run, &results->tree, results->thread);
}

static void note_open_region(struct run *run, const char *name)
{
	recording_add_note(
		run->rec,
		"The region '%s' was still open when its thread ended, so it includes all that ran until then, such as exit handlers.",
		name);
}

static void add_regions(struct run *run, const struct wire_slot *slot, uint64_t total)
{
	uint32_t count = slot->region_count;
	for (const struct wire_region *region = slot->regions;
	     region < slot->regions + MIN(count, WIRE_MAX_REGIONS); region++) {
		size_t length = strnlen(region->name, sizeof(region->name));
		if (!length)
			continue;
		uint32_t name = intern_bytes(&run->region_names, region->name, length);
		array_extend(&run->region_instructions, (size_t)name + 1);
		run->region_instructions.items[name] +=
			region->instructions +
			(region->depth ? total - MIN(region->began, total) : 0);
		if (region->depth && !region->is_inherited)
			note_open_region(run, intern_get(&run->region_names, name).bytes);
	}
	// One that a fork has passed on is the parent's to end.
	if (run->options->region && !slot->paused_since && slot->thread.origin != WIRE_NEW_PROCESS)
		note_open_region(run, run->options->region);
}

static void add_to_run(const struct results *results, bool had_ended)
{
	struct run *run = results->run;
	const struct wire_slot *slot = results->slot;
	run->total += results->counts.total;
	run->branches += results->counts.branches;
	run->unmatched_returns += slot->thread.unmatched_returns;
	run->entered_region |= slot->entered_region;
	add_regions(run, slot, results->counts.total);
	// The instruction counter and the counts of blocks are independent witnesses.
	uint64_t end = slot->paused_since ?: slot->thread.final_counter;
	if (had_ended && end != results->counts.end)
		describe_gap(run->rec, "the program overwrote its counters");
}

void results_write(struct run *run, const struct code_image *image, struct wire_thread *wire,
		   uint32_t thread_row)
{
	struct results results = { run, wire_slot_of(wire), thread_row };
	enum context_mode mode = run->options->contexts;
	bool had_ended = wire->final_counter;
	context_tree_read(&results.tree, image, results.slot);
	thread_counts_read(&results.counts, image, results.slot);
	gather_blocks(&results);
	// Locations are smallest in the file, and quickest to name, in the order of their
	// addresses.
	write_instructions(&results);
	if (mode == CONTEXTS_AUTO || mode == CONTEXTS_FUNCTION)
		write_contexts(&results);
	write_edges(&results);
	add_to_run(&results, had_ended);
	thread_counts_release(&results.counts);
	free(results.tree.items);
	free(results.blocks.items);
}
