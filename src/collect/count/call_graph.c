#include "collect/count/call_graph.h"

#include <sys/mman.h>

// By default, contexts may take a small share of the run's time and memory.
enum {
	FREE_CONTEXTS = 100 * 1000,
	INSTRUCTIONS_PER_CONTEXT = 20 * 1000,
	MAX_AUTOMATIC_CONTEXTS = 2 * 1000 * 1000,
	MAX_CONTEXTS = 20 * 1000 * 1000,
	FIRST_DEPTH = 256,
};

#define TALLIES_SIZE (WIRE_MAX_BLOCKS * sizeof(struct block_tally))

void call_graph_init(struct call_graph *graph, struct run *run, const struct code_image *image)
{
	*graph = (struct call_graph){
		.counts_all = !run->options->region,
		.tells_sites_apart = run->options->contexts == CONTEXTS_INSTRUCTION,
		.blocks = mmap(NULL, TALLIES_SIZE, PROT_READ | PROT_WRITE,
			       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0),
		.frames = must_zalloc(FIRST_DEPTH, sizeof(struct graph_frame)),
		.run = run,
		.image = image,
	};
	if (graph->blocks == MAP_FAILED)
		abort();
	graph->top = graph->frames;
	graph->top->stack = NEVER_RETURNS;
	graph->frames_end = graph->frames + FIRST_DEPTH;
	array_extend(&graph->functions, 1);
	array_extend(&graph->edges, 1);
	array_extend(&graph->sites, 1);
	array_extend(&graph->targets, 1);
	array_extend(&graph->contexts, FIRST_CONTEXT);
}

void call_graph_release(struct call_graph *graph)
{
	munmap(graph->blocks, TALLIES_SIZE);
	free(graph->frames);
	free(graph->functions.items);
	free(graph->edges.items);
	free(graph->contexts.items);
	free(graph->sites.items);
	free(graph->targets.items);
	struct map *maps[] = { &graph->function_ids, &graph->site_ids, &graph->edge_ids,
			       &graph->context_ids, &graph->target_ids };
	for (size_t i = 0; i < COUNT_OF(maps); i++)
		map_release(maps[i]);
}

void call_graph_grow_stack(struct call_graph *graph)
{
	size_t count = graph->frames_end - graph->frames;
	graph->frames = must_realloc(graph->frames, 2 * count, sizeof(*graph->frames));
	graph->top = graph->frames + count - 1;
	graph->frames_end = graph->frames + 2 * count;
}

void call_graph_inherit(struct call_graph *graph, const struct call_graph *parent)
{
	for (const struct graph_frame *frame = parent->frames + 1; frame <= parent->top; frame++) {
		const struct graph_edge *edge = &parent->edges.items[frame->edge];
		const struct graph_function *function = &parent->functions.items[edge->function];
		call_graph_open(graph,
				call_graph_edge(graph, edge->site_block, function->entry,
						function->is_stub),
				frame->stack, frame->flags & ~FRAME_IS_CALL);
	}
}

static uint32_t function_id(struct call_graph *graph, code_place entry, bool is_stub)
{
	uint32_t *id = map_slot(&graph->function_ids, entry);
	if (!*id)
		*id = array_push(&graph->functions,
				 (struct graph_function){
					 entry, .is_stub = is_stub,
					 .is_region = !graph->counts_all &&
						      run_region_starts_at(graph->run, entry) });
	return *id;
}

// Blocks overlap, so several can end in one call.
static uint32_t site_id(struct call_graph *graph, uint32_t block_id)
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

uint32_t call_graph_edge(struct call_graph *graph, uint32_t site_block, code_place entry,
			 bool is_stub)
{
	struct graph_edge edge = { .function = function_id(graph, entry, is_stub),
				   .last_parent = UINT32_MAX,
				   .site = site_id(graph, site_block),
				   .site_block = site_block };
	uint32_t *id = map_slot(&graph->edge_ids, map_pair(edge.site, edge.function));
	if (!*id)
		*id = array_push(&graph->edges, edge);
	return *id;
}

static struct graph_target describe_target(struct call_graph *graph, uint32_t site_block,
					   uint32_t subject)
{
	struct code_block block = code_image_block(graph->image, subject);
	uint32_t edge = call_graph_edge(graph, site_block, block.start - block.into_function,
					block.surroundings == WIRE_IN_STUB);
	return (struct graph_target){ subject, edge, !block.into_function,
				      block.surroundings != WIRE_ELSEWHERE };
}

struct graph_target call_graph_find_target(struct call_graph *graph, uint32_t site_block,
					   uint32_t subject)
{
	// Most sites have one target, and need no entry in the map.
	if (!graph->blocks[site_block].last_target.edge)
		return describe_target(graph, site_block, subject);
	uint32_t *id = map_slot(&graph->target_ids, map_pair(site_block, subject));
	if (!*id)
		*id = array_push(&graph->targets, describe_target(graph, site_block, subject));
	return graph->targets.items[*id];
}

static bool has_room_for_context(const struct call_graph *graph)
{
	if (graph->run->options->contexts != CONTEXTS_AUTO)
		return graph->contexts.count < MAX_CONTEXTS;
	return graph->contexts.count <
	       MIN(FREE_CONTEXTS + graph->now / INSTRUCTIONS_PER_CONTEXT, MAX_AUTOMATIC_CONTEXTS);
}

void call_graph_find_context(struct call_graph *graph, uint32_t edge_id)
{
	struct graph_edge *edge = &graph->edges.items[edge_id];
	struct graph_function *function = &graph->functions.items[edge->function];
	uint32_t parent = edge->last_parent = graph->top->context;
	bool is_cut =
		graph->functions.items[call_graph_function_of(graph, graph->top)].cut_context ==
			parent &&
		parent;
	uint64_t key = map_pair(parent, graph->tells_sites_apart ? edge_id : edge->function);
	edge->last_context = is_cut ? 0 : map_get(&graph->context_ids, key);
	if (edge->last_context)
		return;
	if (!is_cut && has_room_for_context(graph)) {
		edge->last_context = *map_slot(&graph->context_ids, key) =
			array_push(&graph->contexts, (struct graph_context){ parent, edge_id });
		return;
	}
	if (!function->cut_context)
		function->cut_context =
			array_push(&graph->contexts, (struct graph_context){ CUT_ROOT, edge_id });
	edge->last_context = function->cut_context;
}
