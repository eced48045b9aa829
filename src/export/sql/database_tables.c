#include "export/sql/database_tables.h"

#include "analysis/kinds/counter_table.h"
#include "analysis/kinds/heap_layers.h"
#include "analysis/profile/call_graph.h"
#include "analysis/profile/calls.h"
#include "analysis/profile/metrics.h"
#include "analysis/roofline/roofline.h"
#include "base/text.h"

enum { CALL_ROW_BYTES = 32 };

static void put_null(struct filling *f)
{
	f->sql->bind_null(f->insert, ++f->column);
}

static void put_known(struct filling *f, uint64_t value, bool is_known)
{
	if (is_known)
		f->sql->bind_int64(f->insert, ++f->column, (sqlite3_int64)value);
	else
		put_null(f);
}

static void put_number(struct filling *f, uint64_t value)
{
	put_known(f, value, true);
}

static void put_real(struct filling *f, double value, bool is_known)
{
	if (is_known)
		f->sql->bind_double(f->insert, ++f->column, value);
	else
		put_null(f);
}

// Empty text is NULL.
static void put_text(struct filling *f, const char *text)
{
	struct buffer printable = { 0 };
	text_add_printable(&printable, text);
	f->sql->bind_text(f->insert, ++f->column,
			  printable.count ? buffer_take_text(&printable) : NULL, -1, free);
}

static void put_name(struct filling *f, uint32_t label)
{
	f->sql->bind_text(f->insert, ++f->column, f->names.items[label], -1, NULL);
}

static void put_function(struct filling *f, uint32_t label)
{
	put_number(f, label);
	put_name(f, label);
}

static void end_row(struct filling *f)
{
	if (!f->status)
		f->sql->step(f->insert);
	int status = f->sql->reset(f->insert);
	f->status = f->status ?: status;
	f->column = 0;
}

static const struct label_cost *costs_of(struct filling *f)
{
	return f->costs = f->costs ?: label_costs_make(f->profile, &f->labels);
}

static const struct tree *tree_of(struct filling *f)
{
	if (!f->node_of_stack)
		tree_top_down(f->profile, &f->labels, false, &f->tree, &f->node_of_stack);
	return &f->tree;
}

// The thread, the stack, and the name of its innermost function.
static void put_stack(struct filling *f, uint32_t thread, uint32_t stack)
{
	const struct tree *tree = tree_of(f);
	put_number(f, thread);
	put_known(f, f->node_of_stack[stack], f->node_of_stack[stack]);
	put_name(f, tree->nodes.items[f->node_of_stack[stack]].label);
}

static void put_place(struct filling *f, const struct label *label, const struct label_cost *cost)
{
	put_text(f, label->module);
	put_text(f, label->file);
	put_known(f, label->line, label->line);
	put_number(f, cost->self);
	put_known(f, cost->total, !cost->lacks_total);
	put_number(f, cost->is_bound);
}

static struct error *fill_functions(struct filling *f)
{
	const struct label_cost *costs = costs_of(f);
	for (uint32_t id = 0; id < f->labels.list.count; id++) {
		if (!costs[id].total && !costs[id].calls)
			continue;
		put_function(f, id);
		put_place(f, &f->labels.list.items[id], &costs[id]);
		put_known(f, costs[id].calls, costs[id].has_calls);
		put_known(f, costs[id].self_in_calls, costs[id].is_partly_inlined);
		put_known(f, costs[id].total_in_calls, costs[id].is_partly_inlined);
		end_row(f);
	}
	return NULL;
}

static struct error *fill_lines(struct filling *f)
{
	if (f->profile->lacks_lines || f->profile->kind->cost_is_ns)
		return NULL;
	AUTO(labels_release) struct labels lines = { 0 };
	labels_make(f->rec, BY_LINE, f->name_style, &lines);
	AUTO_FREE struct label_cost *costs = label_costs_make(f->profile, &lines);
	for (size_t frame = 0; frame < f->rec->frames.count; frame++) {
		uint32_t id = lines.of_frame[frame];
		if (!costs[id].total)
			continue;
		put_function(f, f->labels.of_frame[frame]);
		put_place(f, &lines.list.items[id], &costs[id]);
		end_row(f);
		costs[id].total = 0;
	}
	return NULL;
}

static struct error *fill_metrics(struct filling *f)
{
	array_for_each (metric, &f->profile->metrics) {
		AUTO_FREE uint64_t *values = sum_by_label(f->rec, &f->labels, metric->by_location);
		for (uint32_t id = 0; id < f->labels.list.count; id++) {
			if (!values[id])
				continue;
			put_function(f, id);
			put_text(f, metric->name);
			put_number(f, values[id]);
			end_row(f);
		}
	}
	return NULL;
}

static struct error *fill_edges(struct filling *f)
{
	AUTO_ARRAY struct call_graph graph = { 0 };
	call_graph_make(f->profile, &f->labels, costs_of(f), &graph);
	array_for_each (arc, &graph) {
		put_function(f, arc->caller);
		put_function(f, arc->callee);
		put_known(f, arc->calls, arc->has_calls);
		put_number(f, arc->share);
		put_number(f, arc->share_is_bound);
		end_row(f);
	}
	return NULL;
}

static struct error *fill_stacks(struct filling *f)
{
	const struct tree *tree = tree_of(f);
	const struct tree_node *nodes = tree->nodes.items;
	// Allocations and calls may lie in stacks that have no cost.
	bool keeps_all = f->profile->kind->cost_is_ns;
	AUTO_FREE bool *is_kept = must_zalloc(tree->nodes.count, sizeof(bool));
	for (size_t id = tree->nodes.count; --id;)
		is_kept[nodes[id].parent] |= is_kept[id] |=
			nodes[id].total || (keeps_all && nodes[id].label >= LABEL_FIRST_ORDINARY);
	AUTO_FREE uint32_t *depths = must_zalloc(tree->nodes.count, sizeof(uint32_t));
	for (uint32_t id = 1; id < tree->nodes.count; id++) {
		depths[id] = depths[nodes[id].parent] + 1;
		if (!is_kept[id])
			continue;
		put_number(f, id);
		put_known(f, nodes[id].parent, nodes[id].parent);
		put_function(f, nodes[id].label);
		put_number(f, depths[id] - 1);
		put_number(f, nodes[id].self);
		put_known(f, nodes[id].total, !f->profile->lacks_callers);
		put_known(f, tree_calls(tree, id), tree_calls(tree, id));
		end_row(f);
	}
	return NULL;
}

static void add_sample(void *context, uint64_t time_ns, uint32_t thread, uint32_t stack,
		       uint64_t cost)
{
	struct filling *f = context;
	put_known(f, time_ns, f->profile->has_time);
	put_stack(f, thread, stack);
	put_number(f, cost);
	end_row(f);
}

static struct error *fill_samples(struct filling *f)
{
	return f->profile->kind->has_calls
		       ? NULL
		       : profile_scan(f->profile->file, &f->profile->filter, add_sample, f);
}

static void add_call(void *context, const struct call_event *event)
{
	struct filling *f = context;
	if (event->is_entry)
		return;
	put_number(f, event->start_ns);
	put_number(f, event->time_ns - event->start_ns);
	put_stack(f, event->thread, event->stack);
	put_number(f, event->depth);
	put_text(f, event->end == STEP_SUSPEND	      ? "suspended"
		    : event->end == STEP_INFERRED_END ? "inferred"
						      : "returned");
	end_row(f);
}

struct error *table_too_large(const char *table)
{
	return error_advise(
		error_new("the table %s would pass the limit of 2 GB", table),
		"choose a part with --from, --to, --thread or --focus, or export it as Parquet");
}

static struct error *fill_calls(struct filling *f)
{
	if (!f->profile->kind->cost_is_ns || !f->profile->stack_calls)
		return NULL;
	const struct label_cost *costs = costs_of(f);
	double bytes = 0;
	for (size_t id = 0; id < f->labels.list.count; id++)
		bytes += (double)costs[id].calls *
			 (double)(CALL_ROW_BYTES + strlen(f->names.items[id]));
	if (bytes > (double)PAGE_BYTES * MAX_PAGES)
		return table_too_large("calls");
	return calls_scan(f->profile->file, &f->profile->filter, add_call, f);
}

// The node of the program's own code that has asked for a block.
static uint32_t requester_node(struct filling *f, uint32_t innermost)
{
	const struct tree_node *nodes = f->tree.nodes.items;
	uint32_t node = innermost;
	while (f->is_layer && node && f->is_layer[f->labels.list.items[nodes[node].label].function])
		node = nodes[node].parent;
	return node && nodes[node].label >= LABEL_FIRST_ORDINARY ? node : innermost;
}

static void add_allocations(void *context, const struct event_batch *batch)
{
	struct filling *f = context;
	const uint64_t *const *column = batch->columns;
	const struct tree *tree = tree_of(f);
	bool knows_temporaries = recording_number(f->rec, FACT_HEAP_CLASSIFIED);
	for (size_t i = 0; i < batch->count; i++) {
		uint64_t event = column[ALLOCATION_EVENT][i];
		uint64_t age_ns = event == HEAP_ALLOCATED ? 0 : column[ALLOCATION_AGE][i];
		uint64_t time_ns = column[ALLOCATION_TIME][i];
		if (!selection_keeps(&f->selection, time_ns, column[ALLOCATION_THREAD][i],
				     column[ALLOCATION_STACK][i]))
			continue;
		put_number(f, time_ns);
		put_number(f, column[ALLOCATION_THREAD][i]);
		uint32_t node = requester_node(f, f->node_of_stack[column[ALLOCATION_STACK][i]]);
		put_known(f, node, node);
		put_name(f, tree->nodes.items[node].label);
		bool is_left = heap_event_is_left(event),
		     is_released = event != HEAP_ALLOCATED && !is_left;
		put_text(f, is_left ? "left" : is_released ? "released" : "allocated");
		put_known(f, column[ALLOCATION_ADDRESS][i], column[ALLOCATION_ADDRESS][i]);
		put_number(f, column[ALLOCATION_SIZE][i]);
		put_known(f, age_ns, event != HEAP_ALLOCATED);
		put_known(f, event == HEAP_TEMPORARY, is_released && knows_temporaries);
		put_known(f, event == HEAP_LOST, is_left && event != HEAP_LEFT);
		end_row(f);
	}
}

static struct error *fill_allocations(struct filling *f)
{
	if (!f->profile->filter.shows_wrappers && recording_number(f->rec, FACT_ALLOCATIONS))
		f->is_layer = heap_find_layers(f->rec);
	struct error *err =
		recording_file_scan(f->profile->file, STREAM_ALLOCATIONS, add_allocations, f);
	free(take(&f->is_layer));
	return err;
}

static struct error *fill_counters(struct filling *f)
{
	AUTO_ARRAY struct counter_table table = { 0 };
	struct error *err = counter_table_load(f->profile->file, &table);
	array_for_each (row, &table) {
		put_text(f, row->name);
		put_real(f, row->value, row->runs);
		put_real(f, row->spread, row->runs > 1);
		put_real(f, row->scaling, row->runs);
		put_number(f, row->runs);
		put_text(f, row->source);
		end_row(f);
	}
	return err;
}

static struct error *fill_loops(struct filling *f)
{
	AUTO(roofline_release) struct roofline roofline;
	struct error *err = roofline_load(f->profile, &roofline);
	array_for_each (loop, &roofline.loops) {
		put_text(f, loop->name);
		put_text(f, loop->module);
		put_text(f, loop->file);
		put_known(f, loop->line, loop->line);
		put_number(f, loop->values[LOOP_ENTRIES]);
		put_number(f, loop->values[LOOP_TRIPS]);
		put_number(f, loop->flops);
		put_number(f, loop->bytes);
		put_real(f, loop->seconds, true);
		put_known(f, loop->threads, loop->threads);
		put_real(f, loop->gflops, loop->has_rates);
		put_real(f, loop->gbytes, loop->has_rates);
		put_real(f, loop_intensity(loop), loop->bytes);
		put_real(f, loop->vector_share, loop->flops);
		put_text(f, loop->roof ? loop->roof->name : "");
		put_real(f, loop->roof_share, loop->roof);
		put_text(f, loop->level ? loop->level->name : "");
		for (enum level level = LEVEL_L2; level < LEVEL_COUNT; level++)
			put_known(f, loop->traffic[level], loop->values[LOOP_IS_MODELLED]);
		end_row(f);
	}
	return err;
}

static struct error *fill_threads(struct filling *f)
{
	for (uint32_t id = !f->profile->thread_costs[0]; id < f->rec->threads.count; id++) {
		const struct thread *thread = &f->rec->threads.items[id];
		const struct process *process = &f->rec->processes.items[thread->process];
		put_number(f, id);
		put_text(f, recording_text(f->rec, thread->name));
		put_number(f, thread->tid);
		put_text(f, recording_text(f->rec, process->name));
		put_number(f, process->pid);
		put_known(f, thread->start_ns, f->profile->has_time);
		put_known(f, thread->end_ns, thread->end_ns);
		put_number(f, f->profile->thread_costs[id]);
		end_row(f);
	}
	return NULL;
}

static struct error *fill_facts(struct filling *f)
{
	for (size_t id = 1; id < f->rec->facts.count; id++) {
		put_text(f, recording_text(f->rec, f->rec->facts.items[id].key));
		put_text(f, recording_text(f->rec, f->rec->facts.items[id].value));
		end_row(f);
	}
	return NULL;
}

const struct sql_table sql_tables[] = {
	{ "functions", "the rows of sear report",
	  "id INTEGER PRIMARY KEY, name TEXT, module TEXT, file TEXT, line INT,\n  self INT, total INT, total_is_bound INT, calls INT,\n  self_in_calls INT, total_in_calls INT",
	  fill_functions },
	{ "lines", "the rows of sear report --by line",
	  "function INT, name TEXT, module TEXT, file TEXT, line INT,\n  self INT, total INT, total_is_bound INT",
	  fill_lines },
	{ "metrics", "further own costs of functions, such as cycles",
	  "function INT, name TEXT, metric TEXT, value INT", fill_metrics },
	{ "edges", "the part of a callee's total that came through a caller",
	  "caller_id INT, caller TEXT, callee_id INT, callee TEXT,\n  calls INT, total INT, total_is_bound INT",
	  fill_edges },
	{ "stacks", "the call tree; a stack is the id of its innermost node",
	  "id INTEGER PRIMARY KEY, parent INT, function INT, name TEXT, depth INT,\n  self INT, total INT, calls INT",
	  fill_stacks },
	{ "samples", "each sample, named after its innermost function",
	  "time_ns INT, thread INT, stack INT, name TEXT, weight INT", fill_samples },
	{ "calls", "each call of a trace; ending is returned, inferred or suspended",
	  "start_ns INT, duration_ns INT, thread INT, stack INT, name TEXT,\n  depth INT, ending TEXT",
	  fill_calls },
	{ "allocations", "event is allocated, released, or left at the end",
	  "time_ns INT, thread INT, stack INT, name TEXT, event TEXT,\n  address INT, size INT, age_ns INT, is_temporary INT, is_lost INT",
	  fill_allocations },
	{ "counters", "the rows of sear stat; value is NULL if it was not counted",
	  "name TEXT, value NUMERIC, spread REAL, scaling REAL, runs INT, source TEXT",
	  fill_counters },
	{ "loops", "the rows of a roofline, which no filter changes",
	  "name TEXT, module TEXT, file TEXT, line INT, entries INT, trips INT,\n  flops INT, bytes INT, seconds REAL, threads INT, gflops REAL, gbytes REAL,\n  intensity REAL, vector_share REAL, roof TEXT, roof_share REAL, level TEXT,\n  traffic_L2 INT, traffic_L3 INT, traffic_memory INT",
	  fill_loops },
	{ "threads", "an exec starts a new row",
	  "id INTEGER PRIMARY KEY, name TEXT, tid INT, process TEXT, pid INT,\n  start_ns INT, end_ns INT, total INT",
	  fill_threads },
	{ "facts", "the command, the method, the machine and any loss", "key TEXT, value TEXT",
	  fill_facts },
	{ 0 },
};
