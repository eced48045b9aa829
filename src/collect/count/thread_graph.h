// The functions, edges and calling contexts of one thread, and its shadow stack.
// Row 0 of each table means "none", and time is counted in instructions.
#pragma once

#include "collect/count/contexts.h"
#include "collect/count/run.h"

struct graph_function {
	code_place entry;
	int32_t is_open; // all ones or zero
	uint32_t flags;	 // of its frames
};

// What an event's subject stands for, when reached from some block.
struct graph_target {
	union {
		struct {
			uint32_t is_entry : 1, is_in_function : 1, edge : 30;
		};
		uint32_t packed; // 0 if it is not known
	};
	uint32_t subject;
};

struct graph_edge {
	uint64_t calls, inclusive, outermost;
	uint32_t function;
	uint32_t context_key; // its function, or itself if sites are told apart
	uint32_t flags;	      // the function's
	uint32_t site, site_block;
	struct graph_target forwarded; // where it last went on, if it leads to a stub
} __attribute__((aligned(16)));

enum frame_flag {
	FRAME_IS_CALL = 1, // it counts as one
	FRAME_IS_TAIL = 2, // it returns along with the frame below
	FRAME_IS_STUB = 4,
	FRAME_CAME_BY_STUB = 8,
	FRAME_STARTS_STACK = 16, // a coroutine's
	FRAME_IS_REGION = 32,
	FRAME_IS_OUTERMOST = 64, // nothing returns from it
};

// For a frame's `stack`. No return matches it, as return addresses lie at even addresses.
enum { NEVER_RETURNS = 1 };

struct shadow_frame {
	uint32_t stack; // the low half of where its return address is
	uint32_t edge, flags;
	int32_t function_was_open;
	context_hash context;
	uint64_t entered, in_callees;
	// The edge's inclusive cost when the call began. The return adds to this, and not to the
	// current value, so that recursive calls along the same edge are not counted twice.
	uint64_t edge_inclusive;
};

struct block_tally {
	uint64_t count;
	struct graph_target last_target;
};

// The innermost open call, and the instructions so far. They change with every event, so the fast
// path keeps a copy in registers.
struct shadow_stack {
	struct shadow_frame *top;
	uint64_t now;
};

struct thread_graph {
	struct shadow_stack shadow;
	// The first frame stands for the system, and is never closed.
	struct shadow_frame *frames, *last_frame;
	uint32_t open_regions;
	bool keeps_contexts, counts_all, tells_sites_apart, entered_region;
	struct block_tally *blocks; // by id; only the pages in use take memory
	ARRAY(struct graph_function) functions;
	ARRAY(struct graph_edge) edges;
	struct context_table contexts;
	ARRAY(code_place) sites;
	struct map function_ids, site_ids, edge_ids;
	struct map targets; // packed, by block and subject, where a block has had several
	struct run *run;
	const struct code_image *image;
};

void thread_graph_init(struct thread_graph *graph, struct run *run, const struct code_image *image);
void thread_graph_release(struct thread_graph *graph);
// Opens the calls that are open in another thread.
void thread_graph_inherit(struct thread_graph *graph, const struct thread_graph *parent);

// The edge from the end of a block, or from the system if that is 0.
uint32_t thread_graph_edge(struct thread_graph *graph, uint32_t site_block, code_place entry,
			   bool is_stub);
struct graph_target thread_graph_find_target(struct thread_graph *graph, uint32_t site_block,
					     uint32_t subject);
// Leaves room for more contexts, or stops keeping them.
void thread_graph_make_room(struct thread_graph *graph);

static inline bool thread_graph_is_counting(const struct thread_graph *graph)
{
	return graph->counts_all || graph->open_regions;
}

static inline struct graph_target thread_graph_target(struct thread_graph *graph,
						      uint32_t site_block, uint32_t subject)
{
	struct graph_target *last = &graph->blocks[site_block].last_target;
	if (__builtin_expect(last->subject != subject || !last->edge, false))
		*last = thread_graph_find_target(graph, site_block, subject);
	return *last;
}

// The same for the site of an edge that leads to a stub, and a subject that the stub jumps to.
static inline struct graph_target thread_graph_forward(struct thread_graph *graph, uint32_t edge,
						       uint32_t subject)
{
	struct graph_target target = graph->edges.items[edge].forwarded;
	if (target.subject != subject || !target.edge) {
		target = thread_graph_find_target(graph, graph->edges.items[edge].site_block,
						  subject);
		graph->edges.items[edge].forwarded = target;
	}
	return target;
}

static inline uint32_t thread_graph_function_of(const struct thread_graph *graph,
						const struct shadow_frame *frame)
{
	return graph->edges.items[frame->edge].function;
}

static inline bool thread_graph_has_calls(const struct thread_graph *graph)
{
	return graph->shadow.top > graph->frames;
}

#define ALWAYS_INLINE __attribute__((always_inline)) static inline

// These three need room: on the stack, and for a context.
ALWAYS_INLINE void shadow_stack_push(struct shadow_stack *shadow, const struct thread_graph *graph,
				     struct graph_edge *edge, uint32_t edge_id, uint32_t stack,
				     uint32_t flags, bool with_contexts)
{
	struct graph_function *function = &graph->functions.items[edge->function];
	struct shadow_frame *frame = ++shadow->top;
	frame->stack = stack;
	frame->edge = edge_id;
	frame->flags = flags;
	frame->function_was_open = function->is_open;
	frame->entered = shadow->now;
	frame->edge_inclusive = edge->inclusive;
	function->is_open = -1;
	edge->calls += flags & FRAME_IS_CALL;
	if (!with_contexts)
		return;
	frame->context = context_child(frame[-1].context, edge->context_key);
	frame->in_callees = 0;
}

ALWAYS_INLINE void shadow_stack_pop(struct shadow_stack *shadow, struct thread_graph *graph,
				    bool with_contexts)
{
	const struct shadow_frame *frame = shadow->top--;
	struct graph_edge *edge = &graph->edges.items[frame->edge];
	uint64_t cost = shadow->now - frame->entered;
	edge->inclusive = frame->edge_inclusive + cost;
	edge->outermost += cost & ~(int64_t)frame->function_was_open;
	graph->functions.items[edge->function].is_open = frame->function_was_open;
	if (!with_contexts)
		return;
	shadow->top->in_callees += cost;
	context_add(contexts_find(&graph->contexts, frame->context, edge->context_key),
		    frame->flags & FRAME_IS_CALL, cost - frame->in_callees, cost);
}

// The same as opening a call, and closing it after that cost.
ALWAYS_INLINE void shadow_stack_add_leaf(struct shadow_stack *shadow, struct thread_graph *graph,
					 struct graph_edge *edge, uint64_t cost, bool with_contexts)
{
	edge->calls++;
	edge->inclusive += cost;
	edge->outermost += cost & ~(int64_t)graph->functions.items[edge->function].is_open;
	if (!with_contexts)
		return;
	shadow->top->in_callees += cost;
	context_hash context = context_child(shadow->top->context, edge->context_key);
	context_add(contexts_find(&graph->contexts, context, edge->context_key), 1, cost, cost);
}

void thread_graph_open(struct thread_graph *graph, uint32_t edge_id, uint32_t stack,
		       uint32_t flags);
// Opens a call again, in a forked process or a resumed coroutine.
void thread_graph_reopen(struct thread_graph *graph, uint32_t edge,
			 const struct shadow_frame *before);
// Counts a jump to the start of a function whose call is open.
void thread_graph_reenter(struct thread_graph *graph, uint32_t edge);
void thread_graph_close(struct thread_graph *graph);
// Closes the innermost call, and those that ended in a jump to it.
void thread_graph_return(struct thread_graph *graph);
