// The functions, edges and calling contexts of one thread, and the stack of its open calls.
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

// Return addresses lie at even addresses.
enum { NEVER_RETURNS = 1 };

struct graph_frame {
	uint32_t stack; // the low half of where its return address is
	uint32_t edge, flags;
	int32_t function_was_open;
	context_hash context;
	uint64_t entered, in_callees;
	// As it was then. Going on from this, an edge forgets the calls made inside this one.
	uint64_t edge_inclusive;
};

struct block_tally {
	uint64_t count;
	struct graph_target last_target;
};

// What changes with every event. The loop over events keeps a copy of it in registers.
struct graph_pulse {
	struct graph_frame *top;
	uint64_t now;
};

struct call_graph {
	struct graph_pulse pulse;
	// The first frame stands for the system, and is never closed.
	struct graph_frame *frames, *last_frame;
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

void call_graph_init(struct call_graph *graph, struct run *run, const struct code_image *image);
void call_graph_release(struct call_graph *graph);
// Opens the calls that are open in another thread.
void call_graph_inherit(struct call_graph *graph, const struct call_graph *parent);

// The edge from the end of a block, or from the system if that is 0.
uint32_t call_graph_edge(struct call_graph *graph, uint32_t site_block, code_place entry,
			 bool is_stub);
struct graph_target call_graph_find_target(struct call_graph *graph, uint32_t site_block,
					   uint32_t subject);
// Leaves room for more contexts, or stops keeping them.
void call_graph_make_room(struct call_graph *graph);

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

static inline uint32_t call_graph_function_of(const struct call_graph *graph,
					      const struct graph_frame *frame)
{
	return graph->edges.items[frame->edge].function;
}

static inline bool call_graph_has_calls(const struct call_graph *graph)
{
	return graph->pulse.top > graph->frames;
}

#define PULSE_STEP __attribute__((always_inline)) static inline

// These three need room: on the stack, and for a context.
PULSE_STEP void pulse_open(struct graph_pulse *pulse, const struct call_graph *graph,
			   struct graph_edge *edge, uint32_t edge_id, uint32_t stack,
			   uint32_t flags, bool with_contexts)
{
	struct graph_function *function = &graph->functions.items[edge->function];
	struct graph_frame *frame = ++pulse->top;
	frame->stack = stack;
	frame->edge = edge_id;
	frame->flags = flags;
	frame->function_was_open = function->is_open;
	frame->entered = pulse->now;
	frame->edge_inclusive = edge->inclusive;
	function->is_open = -1;
	edge->calls += flags & FRAME_IS_CALL;
	if (!with_contexts)
		return;
	frame->context = context_child(frame[-1].context, edge->context_key);
	frame->in_callees = 0;
}

PULSE_STEP void pulse_close(struct graph_pulse *pulse, struct call_graph *graph, bool with_contexts)
{
	const struct graph_frame *frame = pulse->top--;
	struct graph_edge *edge = &graph->edges.items[frame->edge];
	uint64_t cost = pulse->now - frame->entered;
	edge->inclusive = frame->edge_inclusive + cost;
	edge->outermost += cost & ~(int64_t)frame->function_was_open;
	graph->functions.items[edge->function].is_open = frame->function_was_open;
	if (!with_contexts)
		return;
	pulse->top->in_callees += cost;
	context_add(contexts_find(&graph->contexts, frame->context, edge->context_key),
		    frame->flags & FRAME_IS_CALL, cost - frame->in_callees, cost);
}

// The same as opening a call, and closing it after that cost.
PULSE_STEP void pulse_add_leaf(struct graph_pulse *pulse, struct call_graph *graph,
			       struct graph_edge *edge, uint64_t cost, bool with_contexts)
{
	edge->calls++;
	edge->inclusive += cost;
	edge->outermost += cost & ~(int64_t)graph->functions.items[edge->function].is_open;
	if (!with_contexts)
		return;
	pulse->top->in_callees += cost;
	context_hash context = context_child(pulse->top->context, edge->context_key);
	context_add(contexts_find(&graph->contexts, context, edge->context_key), 1, cost, cost);
}

void call_graph_open(struct call_graph *graph, uint32_t edge_id, uint32_t stack, uint32_t flags);
// Opens a call again, in a forked process or a resumed coroutine.
void call_graph_reopen(struct call_graph *graph, uint32_t edge, const struct graph_frame *before);
// Counts a jump to the start of a function whose call is open.
void call_graph_reenter(struct call_graph *graph, uint32_t edge);
void call_graph_close(struct call_graph *graph);
// Closes the innermost call, and those that ended in a jump to it.
void call_graph_return(struct call_graph *graph);
