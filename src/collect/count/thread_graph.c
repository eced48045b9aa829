#include "collect/count/thread_graph.h"

#include <sys/mman.h>

// Many contexts miss the CPU's caches, and then cost a sixth of the whole count. These are places
// in their table, half of which stay free.
enum { AUTOMATIC_CONTEXTS = 1 << 16, MAX_CONTEXTS = 1 << 20, FIRST_DEPTH = 1024 };

#define TALLIES_SIZE (WIRE_MAX_BLOCKS * sizeof(struct block_tally))

void thread_graph_init(struct thread_graph *graph, struct run *run, const struct code_image *image)
{
	*graph = (struct thread_graph){
		.keeps_contexts = !run->dropped_contexts,
		.counts_all = !run->options->region,
		.tells_sites_apart = run->options->contexts == CONTEXTS_INSTRUCTION,
		.blocks = mmap(NULL, TALLIES_SIZE, PROT_READ | PROT_WRITE,
			       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0),
		.frames = must_zalloc(FIRST_DEPTH, sizeof(struct shadow_frame)),
		.run = run,
		.image = image,
	};
	if (graph->blocks == MAP_FAILED)
		abort();
	graph->shadow = (struct shadow_stack){ graph->frames };
	*graph->shadow.top = (struct shadow_frame){ NEVER_RETURNS, .flags = FRAME_IS_OUTERMOST,
						    .context = ROOT_CONTEXT };
	graph->last_frame = graph->frames + FIRST_DEPTH - 1;
	array_extend(&graph->functions, 1);
	array_extend(&graph->edges, 1);
	array_extend(&graph->sites, 1);
	contexts_init(&graph->contexts);
}

void thread_graph_release(struct thread_graph *graph)
{
	munmap(graph->blocks, TALLIES_SIZE);
	free(graph->frames);
	free(graph->functions.items);
	free(graph->edges.items);
	contexts_release(&graph->contexts);
	free(graph->sites.items);
	struct map *maps[] = { &graph->function_ids, &graph->site_ids, &graph->edge_ids,
			       &graph->targets };
	for (size_t i = 0; i < COUNT_OF(maps); i++)
		map_release(maps[i]);
}

static void grow_stack(struct thread_graph *graph)
{
	size_t count = graph->last_frame + 1 - graph->frames;
	graph->frames = must_realloc(graph->frames, 2 * count, sizeof(*graph->frames));
	graph->shadow.top = graph->frames + count - 1;
	graph->last_frame = graph->frames + 2 * count - 1;
}

void thread_graph_open(struct thread_graph *graph, uint32_t edge_id, uint32_t stack, uint32_t flags)
{
	if (graph->shadow.top == graph->last_frame)
		grow_stack(graph);
	struct graph_edge *edge = &graph->edges.items[edge_id];
	flags |= edge->flags | (stack == NEVER_RETURNS ? FRAME_IS_OUTERMOST : 0);
	if (flags & FRAME_IS_REGION) {
		graph->open_regions++;
		graph->entered_region = true;
	}
	shadow_stack_push(&graph->shadow, graph, edge, edge_id, stack,
			  thread_graph_is_counting(graph) ? flags : flags & ~FRAME_IS_CALL,
			  graph->keeps_contexts);
}

void thread_graph_reopen(struct thread_graph *graph, uint32_t edge,
			 const struct shadow_frame *before)
{
	thread_graph_open(graph, edge, before->stack,
			  before->flags &
				  (FRAME_IS_TAIL | FRAME_CAME_BY_STUB | FRAME_STARTS_STACK));
}

void thread_graph_reenter(struct thread_graph *graph, uint32_t edge)
{
	const struct shadow_frame *frame = graph->shadow.top;
	thread_graph_make_room(graph);
	graph->edges.items[edge].calls++;
	if (graph->keeps_contexts)
		context_add(contexts_find(&graph->contexts, frame->context,
					  graph->edges.items[frame->edge].context_key),
			    1, 0, 0);
}

void thread_graph_close(struct thread_graph *graph)
{
	const struct shadow_frame *frame = graph->shadow.top;
	thread_graph_make_room(graph);
	graph->open_regions -= (frame->flags & FRAME_IS_REGION) != 0;
	// Outside of a region, a call leaves no trace.
	bool is_empty = graph->shadow.now == frame->entered && !(frame->flags & FRAME_IS_CALL);
	shadow_stack_pop(&graph->shadow, graph, graph->keeps_contexts && !is_empty);
}

void thread_graph_return(struct thread_graph *graph)
{
	for (bool is_tail = true; is_tail && thread_graph_has_calls(graph);
	     thread_graph_close(graph))
		is_tail = graph->shadow.top->flags & FRAME_IS_TAIL;
}

void thread_graph_inherit(struct thread_graph *graph, const struct thread_graph *parent)
{
	for (const struct shadow_frame *frame = parent->frames + 1; frame <= parent->shadow.top;
	     frame++) {
		const struct graph_edge *edge = &parent->edges.items[frame->edge];
		const struct graph_function *function = &parent->functions.items[edge->function];
		thread_graph_reopen(graph,
				    thread_graph_edge(graph, edge->site_block, function->entry,
						      function->flags & FRAME_IS_STUB),
				    frame);
	}
}

static uint32_t function_id(struct thread_graph *graph, code_place entry, bool is_stub)
{
	uint32_t *id = map_slot(&graph->function_ids, entry);
	if (!*id) {
		bool is_region = !graph->counts_all && run_region_starts_at(graph->run, entry);
		*id = array_push(&graph->functions,
				 (struct graph_function){
					 entry, .flags = (is_stub ? FRAME_IS_STUB : 0) |
							 (is_region ? FRAME_IS_REGION : 0) });
	}
	return *id;
}

// Blocks overlap, so several can end in one call.
static uint32_t site_id(struct thread_graph *graph, uint32_t block_id)
{
	struct code_block block = code_image_block(graph->image, block_id);
	if (!block.length)
		return 0;
	code_place site = code_block_last(&block);
	uint32_t *id = map_slot(&graph->site_ids, site);
	if (!*id)
		*id = array_push(&graph->sites, site);
	return *id;
}

uint32_t thread_graph_edge(struct thread_graph *graph, uint32_t site_block, code_place entry,
			   bool is_stub)
{
	struct graph_edge edge = { .function = function_id(graph, entry, is_stub),
				   .site = site_id(graph, site_block),
				   .site_block = site_block };
	edge.context_key = (graph->tells_sites_apart ? graph->edges.count : edge.function) %
			   (1U << CONTEXT_KEY_BITS);
	edge.flags = graph->functions.items[edge.function].flags;
	uint32_t *id = map_slot(&graph->edge_ids, map_pair(edge.site, edge.function));
	if (!*id)
		*id = array_push(&graph->edges, edge);
	return *id;
}

static struct graph_target describe_target(struct thread_graph *graph, uint32_t site_block,
					   uint32_t subject)
{
	struct code_block block = code_image_block(graph->image, subject);
	uint32_t edge = thread_graph_edge(graph, site_block, block.start - block.into_function,
					  block.surroundings == WIRE_IN_STUB);
	return (struct graph_target){ .is_entry = !block.into_function,
				      .is_in_function = block.surroundings != WIRE_ELSEWHERE,
				      .edge = edge,
				      .subject = subject };
}

struct graph_target thread_graph_find_target(struct thread_graph *graph, uint32_t site_block,
					     uint32_t subject)
{
	// Most sites have one target, and need no entry in the map.
	if (!graph->blocks[site_block].last_target.edge)
		return describe_target(graph, site_block, subject);
	uint32_t *packed = map_slot(&graph->targets, map_pair(site_block, subject));
	if (!*packed)
		*packed = describe_target(graph, site_block, subject).packed;
	return (struct graph_target){ .packed = *packed, .subject = subject };
}

static void make_room_for_contexts(struct thread_graph *graph)
{
	struct context_table *contexts = &graph->contexts;
	if (graph->run->options->contexts == CONTEXTS_AUTO &&
	    contexts->capacity >= AUTOMATIC_CONTEXTS) {
		graph->run->dropped_contexts = true;
		return;
	}
	if (contexts->capacity >= MAX_CONTEXTS) {
		for (const struct shadow_frame *frame = graph->frames + 1;
		     frame <= graph->shadow.top; frame++)
			contexts_pin(contexts, frame->context);
		contexts_thin(contexts);
	}
	if (contexts->count > contexts->capacity / 3)
		contexts_grow(contexts);
}

void thread_graph_make_room(struct thread_graph *graph)
{
	if (graph->keeps_contexts && !contexts_room(&graph->contexts))
		make_room_for_contexts(graph);
	graph->keeps_contexts = !graph->run->dropped_contexts;
}
