#include "collect/count/fast_path.h"

#define UNLIKELY(condition) __builtin_expect(condition, false)

// A copy that can live in registers.
struct loop {
	struct shadow_stack shadow;
	uint64_t counter;
	const struct wire_event *event;
	bool with_contexts; // a constant, so that there is a loop for each case
};

// Returns the instructions since the event before.
ALWAYS_INLINE uint64_t pass_event(struct loop *loop, const struct thread_graph *graph,
				  bool counts_block)
{
	const struct wire_event *event = loop->event++;
	uint64_t elapsed = (event->counter_and_subject - loop->counter) & WIRE_COUNTER_MASK;
	loop->counter = event->counter_and_subject;
	if (counts_block) {
		elapsed += wire_site_length(event->site);
		graph->blocks[wire_site_block(event->site)].count++;
	}
	loop->shadow.now += elapsed;
	return elapsed;
}

// Its edge is 0 if the block has not led there before.
ALWAYS_INLINE struct graph_target known_target(const struct thread_graph *graph,
					       const struct wire_event *event)
{
	uint32_t block = wire_site_block(event->site);
	uint32_t subject = wire_event_subject(event);
	struct graph_target *last = &graph->blocks[block].last_target;
	if (last->subject == subject)
		return *last;
	return (struct graph_target){ .packed =
					      map_get(&graph->targets, map_pair(block, subject)) };
}

// Half of all calls end with the next event, and need no frame.
ALWAYS_INLINE void enter(struct loop *loop, struct thread_graph *graph, uint32_t edge_id,
			 uint32_t stack, uint32_t flags)
{
	struct graph_edge *edge = &graph->edges.items[edge_id];
	if (wire_site_kind(loop->event->site) == WIRE_RETURN && loop->event->stack == stack)
		shadow_stack_add_leaf(&loop->shadow, graph, edge, pass_event(loop, graph, true),
				      loop->with_contexts);
	else
		shadow_stack_push(&loop->shadow, graph, edge, edge_id, stack, flags,
				  loop->with_contexts);
}

ALWAYS_INLINE bool take_call_of_stub(struct loop *loop, struct thread_graph *graph,
				     struct graph_edge *stub)
{
	const struct wire_event *call = loop->event;
	struct graph_target target = stub->forwarded;
	if (UNLIKELY(wire_site_kind(call[1].site) != WIRE_JUMP || !target.edge ||
		     target.subject != wire_event_subject(&call[1]) ||
		     graph->edges.items[target.edge].flags))
		return false;
	pass_event(loop, graph, true);
	shadow_stack_add_leaf(&loop->shadow, graph, stub, pass_event(loop, graph, false),
			      loop->with_contexts);
	enter(loop, graph, target.edge, call->stack, FRAME_IS_CALL | FRAME_CAME_BY_STUB);
	return true;
}

ALWAYS_INLINE bool take_call(struct loop *loop, struct thread_graph *graph)
{
	uint32_t stack = loop->event->stack;
	uint32_t edge = known_target(graph, loop->event).edge;
	// A call from the system has no length.
	if (UNLIKELY(!edge || !wire_site_length(loop->event->site) ||
		     loop->shadow.top->stack == stack))
		return false;
	if (UNLIKELY(graph->edges.items[edge].flags))
		return take_call_of_stub(loop, graph, &graph->edges.items[edge]);
	pass_event(loop, graph, true);
	enter(loop, graph, edge, stack, FRAME_IS_CALL);
	return true;
}

ALWAYS_INLINE bool take_return(struct loop *loop, struct thread_graph *graph)
{
	const struct shadow_frame *top = loop->shadow.top;
	if (UNLIKELY(top->stack != loop->event->stack))
		return false;
	if (UNLIKELY(top->flags & (FRAME_IS_TAIL | FRAME_IS_OUTERMOST))) {
		// A long chain of tail calls could add more contexts than there is room for.
		if ((top->flags & FRAME_IS_OUTERMOST) ||
		    (loop->with_contexts && (top[-1].flags & FRAME_IS_TAIL)))
			return false;
		pass_event(loop, graph, true);
		while (loop->shadow.top->flags & FRAME_IS_TAIL)
			shadow_stack_pop(&loop->shadow, graph, loop->with_contexts);
	} else {
		pass_event(loop, graph, true);
	}
	shadow_stack_pop(&loop->shadow, graph, loop->with_contexts);
	return true;
}

ALWAYS_INLINE bool take_first_tail_call(struct loop *loop, struct thread_graph *graph)
{
	const struct shadow_frame *top = loop->shadow.top;
	if (wire_site_kind(loop->event->site) != WIRE_JUMP || !wire_site_block(loop->event->site) ||
	    (top->flags & (FRAME_IS_TAIL | FRAME_IS_STUB | FRAME_IS_OUTERMOST)))
		return false;
	struct graph_target target = known_target(graph, loop->event);
	struct graph_edge *edge = &graph->edges.items[target.edge];
	if (!target.is_in_function || edge->function == thread_graph_function_of(graph, top))
		return false;
	pass_event(loop, graph, false);
	shadow_stack_push(&loop->shadow, graph, edge, target.edge, top->stack,
			  edge->flags | FRAME_IS_TAIL | (target.is_entry ? FRAME_IS_CALL : 0),
			  loop->with_contexts);
	return true;
}

ALWAYS_INLINE const struct wire_event *take_events(struct thread_graph *graph, uint64_t *counter,
						   const struct wire_event *event,
						   const struct wire_event *end, bool with_contexts)
{
	// A step takes up to three events, and adds one frame and two contexts at most, so that
	// room is checked once for many.
	enum { FURTHER_EVENTS = 2, CONTEXTS_PER_STEP = 2, LOOKAHEAD = 32 };
	ptrdiff_t steps = MIN(end - event - FURTHER_EVENTS, graph->last_frame - graph->shadow.top);
	if (with_contexts)
		steps = MIN(steps, (ptrdiff_t)contexts_room(&graph->contexts) / CONTEXTS_PER_STEP);
	end = event + MAX(steps, 0);
	struct loop loop = { graph->shadow, *counter, event, with_contexts };
	while (loop.event < end) {
		// The ring is read once, and should not push the tables out of the cache.
		__builtin_prefetch(loop.event + LOOKAHEAD, false, 0);
		enum wire_event_kind kind = wire_site_kind(loop.event->site);
		if (kind == WIRE_RETURN ? !take_return(&loop, graph)
		    : kind == WIRE_CALL ? !take_call(&loop, graph)
					: !take_first_tail_call(&loop, graph))
			break;
	}
	graph->shadow = loop.shadow;
	*counter = loop.counter;
	return loop.event;
}

const struct wire_event *fast_path_take_events(struct thread_graph *graph, uint64_t *counter,
					       const struct wire_event *event,
					       const struct wire_event *end)
{
	return graph->keeps_contexts ? take_events(graph, counter, event, end, true)
				     : take_events(graph, counter, event, end, false);
}
