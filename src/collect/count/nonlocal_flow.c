#include "collect/count/nonlocal_flow.h"

enum { ADDRESS_SIZE = 8, MAX_ARGUMENT_BYTES = 4096 };

void nonlocal_flow_init(struct nonlocal_flow *flow)
{
	*flow = (struct nonlocal_flow){ 0 };
	array_extend(&flow->parked, 1); // an id of 0 stands for none
}

void nonlocal_flow_release(struct nonlocal_flow *flow)
{
	array_for_each (stack, &flow->parked)
		free(stack->items);
	free(flow->parked.items);
	map_release(&flow->parked_ids);
}

static void park(struct nonlocal_flow *flow, const struct shadow_frame *first,
		 const struct shadow_frame *last)
{
	uint32_t *id = map_slot(&flow->parked_ids, last->stack);
	if (!*id)
		*id = array_push(&flow->parked, (struct parked_stack){ 0 });
	struct parked_stack *parked = &flow->parked.items[*id];
	for (parked->count = 0; first <= last; first++)
		array_push(parked, *first);
}

// A coroutine's calls nest inside those of whoever resumed it.
static bool resume(struct nonlocal_flow *flow, struct thread_graph *graph, uint32_t stack)
{
	uint32_t id = map_get(&flow->parked_ids, stack);
	if (!id || !flow->parked.items[id].count)
		return false;
	array_for_each (frame, &flow->parked.items[id])
		thread_graph_reopen(graph, frame->edge, frame);
	flow->parked.items[id].count = 0;
	return true;
}

static void close_above(struct nonlocal_flow *flow, struct thread_graph *graph,
			const struct shadow_frame *kept)
{
	for (const struct shadow_frame *last = graph->shadow.top; graph->shadow.top > kept;
	     thread_graph_close(graph)) {
		if (graph->shadow.top->flags & FRAME_STARTS_STACK) {
			park(flow, graph->shadow.top, last);
			last = graph->shadow.top - 1;
		}
	}
}

static bool return_through(struct nonlocal_flow *flow, struct thread_graph *graph, uint32_t stack)
{
	const struct shadow_frame *frame = graph->shadow.top;
	while (frame > graph->frames && frame->stack != stack)
		frame--;
	if (frame > graph->frames)
		close_above(flow, graph, frame);
	else if (!resume(flow, graph, stack))
		return false;
	thread_graph_return(graph);
	return true;
}

void nonlocal_flow_return(struct nonlocal_flow *flow, struct thread_graph *graph, uint32_t stack)
{
	bool is_matched = return_through(flow, graph, stack);
	flow->unmatched_returns += !is_matched;
	flow->unmatched_stack = is_matched ? NEVER_RETURNS : stack;
}

// A function that is already in the chain of tail calls takes over again, so that functions that
// jump to each other do not pile up.
static void tail_call(struct thread_graph *graph, struct graph_target target, uint32_t flags)
{
	struct graph_edge *edge = &graph->edges.items[target.edge];
	const struct shadow_frame *frame = graph->shadow.top;
	while (thread_graph_function_of(graph, frame) != edge->function &&
	       (frame->flags & FRAME_IS_TAIL))
		frame--;
	if (thread_graph_function_of(graph, frame) != edge->function) {
		thread_graph_open(graph, target.edge, graph->shadow.top->stack,
				  flags | FRAME_IS_TAIL | (target.is_entry ? FRAME_IS_CALL : 0));
		return;
	}
	while (graph->shadow.top > frame)
		thread_graph_close(graph);
	if (target.is_entry && edge->site && thread_graph_is_counting(graph))
		thread_graph_reenter(graph, target.edge);
}

// The subject takes the place of a stub, or of the loader's resolver that the stub led to.
static void look_through(struct thread_graph *graph, uint32_t subject, uint32_t flags)
{
	struct shadow_frame stub = *graph->shadow.top;
	struct graph_target target = thread_graph_forward(graph, stub.edge, subject);
	thread_graph_close(graph);
	if (stub.flags & FRAME_IS_TAIL)
		tail_call(graph, target, flags);
	else
		thread_graph_open(graph, target.edge, stub.stack,
				  flags | FRAME_IS_CALL | (stub.flags & FRAME_STARTS_STACK));
}

void nonlocal_flow_jump(struct nonlocal_flow *flow, struct thread_graph *graph, uint32_t site_block,
			uint32_t subject, uint32_t stack)
{
	if (graph->shadow.top->flags & FRAME_IS_STUB) {
		look_through(graph, subject, FRAME_CAME_BY_STUB);
		return;
	}
	struct graph_target target = thread_graph_target(
		graph, site_block ? site_block : wire_site_block(flow->last_return.site), subject);
	if (!site_block && flow->last_return.stack == flow->unmatched_stack) {
		flow->unmatched_returns--;
		flow->unmatched_stack = NEVER_RETURNS;
		thread_graph_open(graph, target.edge, stack, FRAME_IS_CALL | FRAME_STARTS_STACK);
	} else if (target.is_in_function && thread_graph_has_calls(graph) &&
		   (site_block || graph->edges.items[target.edge].function !=
					  thread_graph_function_of(graph, graph->shadow.top))) {
		tail_call(graph, target, 0);
	}
}

// The innermost frame whose part of the stack holds this address and that has a callee, or NULL.
static const struct shadow_frame *frame_around(const struct thread_graph *graph, uint32_t stack,
					       uint32_t max_distance)
{
	for (const struct shadow_frame *callee = graph->shadow.top; callee > graph->frames + 1;
	     callee--) {
		const struct shadow_frame *frame = callee - 1;
		if (callee->stack != NEVER_RETURNS && stack - callee->stack - 1 < max_distance &&
		    (frame->stack == NEVER_RETURNS || (int32_t)(frame->stack - stack) >= 0))
			return frame;
	}
	return NULL;
}

void nonlocal_flow_unwind(struct nonlocal_flow *flow, struct thread_graph *graph,
			  uint32_t site_block, uint32_t subject, uint32_t stack)
{
	struct graph_target target = thread_graph_target(graph, site_block, subject);
	if (graph->shadow.top->stack == stack) {
		if (graph->shadow.top->flags & FRAME_CAME_BY_STUB)
			look_through(graph, subject, 0);
		else if (target.is_in_function)
			tail_call(graph, target, 0);
		return;
	}
	if (target.is_entry && graph->shadow.top == graph->frames + 1) {
		// The loader hands over to the program.
		thread_graph_close(graph);
		thread_graph_open(graph, thread_graph_target(graph, 0, subject).edge, NEVER_RETURNS,
				  FRAME_IS_CALL);
		return;
	}
	bool starts_function = target.is_entry && target.is_in_function;
	if (!return_through(flow, graph, stack - ADDRESS_SIZE)) {
		// A landing pad can start the cold part of a function, and a coroutine's stack can
		// be a local array.
		const struct shadow_frame *frame = frame_around(
			graph, stack, starts_function ? MAX_ARGUMENT_BYTES : INT32_MAX);
		if (!frame) {
			thread_graph_open(graph, target.edge, stack,
					  FRAME_STARTS_STACK |
						  (starts_function ? FRAME_IS_CALL : 0));
			return;
		}
		close_above(flow, graph, frame);
	}
	if (target.is_in_function && thread_graph_has_calls(graph))
		tail_call(graph, target, 0);
}

void nonlocal_flow_signal(struct thread_graph *graph, uint32_t restorer, uint32_t stack)
{
	// The restorer's unwind data starts a byte before its symbol, so the block is the entry.
	code_place entry = code_image_block(graph->image, restorer).start;
	thread_graph_open(graph, thread_graph_edge(graph, 0, entry, false), stack + ADDRESS_SIZE,
			  FRAME_IS_CALL);
}

void nonlocal_flow_signal_return(struct nonlocal_flow *flow, struct thread_graph *graph,
				 uint32_t stack)
{
	flow->unmatched_returns += !return_through(flow, graph, stack);
}
