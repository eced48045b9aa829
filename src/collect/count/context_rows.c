#include "collect/count/context_rows.h"

// The size of a flame graph or of folded stacks grows with the square of this.
enum { MAX_DEPTH = 2048 };

void context_rows_init(struct context_rows *rows, struct thread_graph *graph, uint32_t thread)
{
	*rows = (struct context_rows){
		graph, thread, must_zalloc(graph->contexts.capacity, sizeof(*rows->by_place))
	};
}

void context_rows_release(struct context_rows *rows)
{
	free(rows->by_place);
	free(rows->unresolved.items);
}

static struct context_row *row_of(const struct context_rows *rows, const struct context *context)
{
	return &rows->by_place[context - rows->graph->contexts.entries];
}

static code_place entry_of(const struct thread_graph *graph, const struct context *context)
{
	uint32_t key = context_key(context);
	return graph->functions
		.items[graph->tells_sites_apart ? graph->edges.items[key].function : key]
		.entry;
}

static uint32_t stack_on(const struct context_rows *rows, uint32_t parent, code_place place)
{
	struct location location = run_location(rows->graph->run, place);
	return stack_builder_child(&rows->graph->run->stacks, parent, location);
}

// `parent` is NULL for a root.
static uint32_t continue_stack(const struct context_rows *rows, uint32_t stack,
			       const struct context *parent, const struct context *context)
{
	const struct thread_graph *graph = rows->graph;
	if (!graph->tells_sites_apart)
		return stack_on(rows, stack, entry_of(graph, context));
	uint32_t site = graph->edges.items[context_key(context)].site;
	return parent ? stack_on(rows, stack,
				 site ? graph->sites.items[site] : entry_of(graph, parent))
		      : stack;
}

uint32_t context_rows_stack(struct context_rows *rows, context_hash hash)
{
	const struct context_table *table = &rows->graph->contexts;
	const struct context *known = NULL;
	while (!known && hash != ROOT_CONTEXT && rows->unresolved.count <= table->count) {
		const struct context *context = contexts_probe(table, hash);
		if (!context->hash)
			break;
		if (row_of(rows, context)->depth)
			known = context;
		else
			array_push(&rows->unresolved, context);
		hash = context_parent(context);
	}
	struct context_row root = { hash == ROOT_CONTEXT ? STACK_COMPLETE : STACK_CUT_TOO_MANY };
	struct context_row *row = known ? row_of(rows, known) : &root;
	while (rows->unresolved.count) {
		const struct context *context = rows->unresolved.items[--rows->unresolved.count];
		struct context_row child = { STACK_CUT_TOO_DEEP, row->depth + 1 };
		if (child.depth <= MAX_DEPTH) {
			row->in_kept_callees += context->total;
			child.stack = continue_stack(rows, row->stack, known, context);
		}
		row = row_of(rows, context);
		*row = child;
		known = context;
	}
	return row->stack;
}

static void write_other_calls(const struct context_rows *rows, uint32_t parent, uint64_t cost)
{
	struct run *run = rows->graph->run;
	if (!cost)
		return;
	struct location location = run_other_calls(run);
	writer_add_event(run->writer, STREAM_CONTEXTS,
			 (uint64_t[]){ rows->thread,
				       stack_builder_child(&run->stacks, parent, location), 0,
				       cost });
	run->in_other_calls += cost;
}

void context_rows_write(struct context_rows *rows)
{
	const struct thread_graph *graph = rows->graph;
	const struct context *end = graph->contexts.entries + graph->contexts.capacity;
	uint64_t in_roots = 0;
	for (const struct context *context = graph->contexts.entries; context < end; context++) {
		if (!context->hash)
			continue;
		uint32_t stack = context_rows_stack(rows, context->hash);
		uint64_t calls = context_calls(context);
		in_roots += context_parent(context) == ROOT_CONTEXT ? context->total : 0;
		if (!graph->tells_sites_apart && stack != STACK_CUT_TOO_DEEP &&
		    (calls || context->self))
			writer_add_event(graph->run->writer, STREAM_CONTEXTS,
					 (uint64_t[]){ rows->thread, stack, calls, context->self });
		else if (graph->tells_sites_apart && calls)
			writer_add_event(
				graph->run->writer, STREAM_INSTRUCTIONS,
				(uint64_t[]){ rows->thread,
					      stack_on(rows, stack, entry_of(graph, context)),
					      calls, 0, 0 });
	}
	if (graph->tells_sites_apart)
		return;
	for (const struct context *context = graph->contexts.entries; context < end; context++) {
		const struct context_row *row = row_of(rows, context);
		if (row->depth <= MAX_DEPTH)
			write_other_calls(rows, row->stack,
					  context->total - context->self - row->in_kept_callees);
	}
	write_other_calls(rows, STACK_COMPLETE, graph->shadow.now - in_roots);
}
