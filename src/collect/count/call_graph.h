// The functions, edges and calling contexts of one thread, and the stack of its open calls.
// Row 0 of each table means "none", and time is counted in instructions.
#pragma once

#include "collect/count/contexts.h"
#include "collect/count/run.h"

struct graph_function {
	code_place entry;
	uint32_t open_calls;
	uint32_t flags; // of its frames
};

// What an event's subject stands for, when reached from some block.
struct graph_target {
	uint32_t subject;
	uint32_t edge : 30, is_entry : 1, is_in_function : 1;
};

struct graph_edge {
	uint32_t function, open_calls;
	uint32_t context_key; // its function, or itself if sites are told apart
	uint32_t flags;	      // the function's
	uint64_t calls, inclusive, outermost;
	uint32_t site, site_block;
	struct graph_target forwarded; // where it last went on, if it leads to a stub
};

enum frame_flag {
	FRAME_IS_CALL = 1, // it counts as one
	FRAME_IS_TAIL = 2, // it returns along with the frame below
	FRAME_IS_STUB = 4,
	FRAME_CAME_BY_STUB = 8,
	FRAME_STARTS_STACK = 16, // a coroutine's
	FRAME_IS_REGION = 32,
	FRAME_REPEATS_EDGE = 64,
	FRAME_RECURSES = 128,
};

// Return addresses lie at even addresses.
enum { NEVER_RETURNS = 1 };

struct graph_frame {
	uint32_t stack; // the low half of where its return address is
	uint32_t edge, function, flags;
	context_hash context;
	uint64_t entered, in_callees;
};

struct block_tally {
	uint64_t count;
	struct graph_target last_target;
};

struct call_graph {
	// The first frame stands for the system, and is never closed.
	struct graph_frame *top, *frames, *frames_end;
	uint64_t now;
	uint32_t open_regions;
	bool counts_all, tells_sites_apart, entered_region;
	struct block_tally *blocks; // by id; only the pages in use take memory
	ARRAY(struct graph_function) functions;
	ARRAY(struct graph_edge) edges;
	struct context_table contexts;
	ARRAY(code_place) sites;
	ARRAY(struct graph_target) targets;
	struct map function_ids, site_ids, edge_ids, target_ids;
	struct run *run;
	const struct code_image *image;
};

void call_graph_init(struct call_graph *graph, struct run *run, const struct code_image *image);
void call_graph_release(struct call_graph *graph);
// Opens the calls that are open in another thread.
void call_graph_inherit(struct call_graph *graph, const struct call_graph *parent);

// The edge from the end of a block, or from the system if that is 0.
uint32_t call_graph_edge(struct call_graph *graph, uint32_t site_block, code_place entry,
			 bool is_stub);
struct graph_target call_graph_find_target(struct call_graph *graph, uint32_t site_block,
					   uint32_t subject);
// That of an open frame, or of the one that has just closed.
struct context *call_graph_add_context(struct call_graph *graph, const struct graph_frame *frame);
void call_graph_grow_stack(struct call_graph *graph);

static inline bool call_graph_is_counting(const struct call_graph *graph)
{
	return graph->counts_all || graph->open_regions;
}

static inline struct graph_target call_graph_target(struct call_graph *graph, uint32_t site_block,
						    uint32_t subject)
{
	struct graph_target *last = &graph->blocks[site_block].last_target;
	if (__builtin_expect(last->subject != subject || !last->edge, false))
		*last = call_graph_find_target(graph, site_block, subject);
	return *last;
}

// The same for the site of an edge that leads to a stub, and a subject that the stub jumps to.
static inline struct graph_target call_graph_forward(struct call_graph *graph, uint32_t edge,
						     uint32_t subject)
{
	struct graph_target target = graph->edges.items[edge].forwarded;
	if (target.subject != subject || !target.edge) {
		target =
			call_graph_find_target(graph, graph->edges.items[edge].site_block, subject);
		graph->edges.items[edge].forwarded = target;
	}
	return target;
}

static inline struct context *call_graph_context(struct call_graph *graph,
						 const struct graph_frame *frame)
{
	struct context *context = contexts_home(&graph->contexts, frame->context);
	context += context->hash != frame->context;
	return __builtin_expect(context->hash == frame->context, true)
		       ? context
		       : call_graph_add_context(graph, frame);
}

__attribute__((always_inline)) static inline void
call_graph_open(struct call_graph *graph, uint32_t edge_id, uint32_t stack, uint32_t flags)
{
	struct graph_edge *edge = &graph->edges.items[edge_id];
	context_hash context = context_child(graph->top->context, edge->context_key);
	__builtin_prefetch(contexts_home(&graph->contexts, context));
	if (__builtin_expect(graph->top + 1 == graph->frames_end, false))
		call_graph_grow_stack(graph);
	flags |= edge->flags;
	flags |= edge->open_calls++ ? FRAME_REPEATS_EDGE : 0;
	flags |= graph->functions.items[edge->function].open_calls++ ? FRAME_RECURSES : 0;
	if (__builtin_expect(!graph->counts_all, false)) {
		graph->open_regions += (flags & FRAME_IS_REGION) != 0;
		graph->entered_region |= graph->open_regions;
		flags &= graph->open_regions ? ~0U : ~(unsigned)FRAME_IS_CALL;
	}
	*++graph->top =
		(struct graph_frame){ stack, edge_id, edge->function, flags, context, graph->now };
}

__attribute__((always_inline)) static inline void call_graph_close(struct call_graph *graph)
{
	const struct graph_frame *frame = graph->top--;
	struct graph_edge *edge = &graph->edges.items[frame->edge];
	uint64_t cost = graph->now - frame->entered;
	uint64_t calls = frame->flags & FRAME_IS_CALL;
	graph->top->in_callees += cost;
	graph->functions.items[frame->function].open_calls--;
	edge->open_calls--;
	edge->calls += calls;
	edge->inclusive += cost & -(uint64_t) !(frame->flags & FRAME_REPEATS_EDGE);
	edge->outermost += cost & -(uint64_t) !(frame->flags & FRAME_RECURSES);
	if (__builtin_expect(!graph->counts_all, false)) {
		graph->open_regions -= (frame->flags & FRAME_IS_REGION) != 0;
		if (!cost && !calls)
			return;
	}
	struct context *context = call_graph_context(graph, frame);
	context->self += cost - frame->in_callees;
	context->total += cost;
	context->calls_and_key += calls << CONTEXT_KEY_BITS;
}

// Opens a call again, in a forked process or a resumed coroutine.
static inline void call_graph_reopen(struct call_graph *graph, uint32_t edge,
				     const struct graph_frame *before)
{
	call_graph_open(graph, edge, before->stack,
			before->flags & (FRAME_IS_TAIL | FRAME_CAME_BY_STUB | FRAME_STARTS_STACK));
}
