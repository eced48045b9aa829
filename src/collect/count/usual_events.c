#include "collect/count/usual_events.h"

#define UNLIKELY(condition) __builtin_expect(condition, false)

// A copy that can live in registers.
struct loop {
	struct graph_pulse pulse;
	uint64_t clock;
	const struct wire_event *event;
	bool with_contexts; // a constant, so that there is a loop for each case
};

// Returns the instructions since the event before.
PULSE_STEP uint64_t pass_event(struct loop *loop, const struct call_graph *graph, bool counts_block)
{
	const struct wire_event *event = loop->event++;
	uint64_t elapsed = (event->clock_and_subject - loop->clock) & WIRE_CLOCK_MASK;
	loop->clock = event->clock_and_subject;
	if (counts_block) {
		elapsed += wire_site_length(event->site);
		graph->blocks[wire_site_block(event->site)].count++;
	}
	loop->pulse.now += elapsed;
	return elapsed;
}

PULSE_STEP bool leads_to(struct graph_target target, const struct wire_event *event)
{
	return target.subject == wire_event_subject(event) && target.edge;
}

// Half of all calls end with the next event, and need no frame.
PULSE_STEP void enter(struct loop *loop, const struct call_graph *graph, uint32_t edge,
		      uint32_t stack, const struct wire_event *end)
{
	uint32_t flags = FRAME_IS_CALL;
	if ((graph->edges.items[edge].flags & FRAME_IS_STUB) && loop->event < end &&
	    wire_site_kind(loop->event->site) == WIRE_JUMP &&
	    leads_to(graph->edges.items[edge].forwarded, loop->event)) {
		pulse_add_leaf(&loop->pulse, graph, edge, pass_event(loop, graph, false),
			       loop->with_contexts);
		edge = graph->edges.items[edge].forwarded.edge;
		flags |= FRAME_CAME_BY_STUB;
	}
	if (loop->event < end && wire_site_kind(loop->event->site) == WIRE_RETURN &&
	    loop->event->stack == stack)
		pulse_add_leaf(&loop->pulse, graph, edge, pass_event(loop, graph, true),
			       loop->with_contexts);
	else
		pulse_open(&loop->pulse, graph, edge, stack, flags, loop->with_contexts);
}

PULSE_STEP bool take_call(struct loop *loop, const struct call_graph *graph,
			  const struct wire_event *end)
{
	const struct wire_event *event = loop->event;
	struct graph_target target = graph->blocks[wire_site_block(event->site)].last_target;
	// A call from the system has no length.
	if (UNLIKELY(!leads_to(target, event) || !wire_site_length(event->site) ||
		     loop->pulse.top->stack == event->stack))
		return false;
	pass_event(loop, graph, true);
	enter(loop, graph, target.edge, event->stack, end);
	return true;
}

PULSE_STEP bool take_return(struct loop *loop, const struct call_graph *graph)
{
	const struct graph_frame *top = loop->pulse.top;
	bool is_tail = top->flags & FRAME_IS_TAIL;
	if (UNLIKELY(top->stack != loop->event->stack || top->stack == NEVER_RETURNS ||
		     (is_tail && (top[-1].flags & FRAME_IS_TAIL))))
		return false;
	pass_event(loop, graph, true);
	pulse_close(&loop->pulse, graph, loop->with_contexts);
	if (is_tail)
		pulse_close(&loop->pulse, graph, loop->with_contexts);
	return true;
}

PULSE_STEP bool take_first_tail_call(struct loop *loop, const struct call_graph *graph)
{
	const struct graph_frame *top = loop->pulse.top;
	uint32_t block = wire_site_block(loop->event->site);
	struct graph_target target = graph->blocks[block].last_target;
	if (wire_site_kind(loop->event->site) != WIRE_JUMP || !block ||
	    !leads_to(target, loop->event) || !target.is_in_function ||
	    (top->flags & (FRAME_IS_TAIL | FRAME_IS_STUB)) || top == graph->frames ||
	    graph->edges.items[target.edge].function == call_graph_function_of(graph, top))
		return false;
	pass_event(loop, graph, false);
	pulse_open(&loop->pulse, graph, target.edge, top->stack,
		   FRAME_IS_TAIL | (target.is_entry ? FRAME_IS_CALL : 0), loop->with_contexts);
	return true;
}

PULSE_STEP const struct wire_event *take_events(struct call_graph *graph, uint64_t *clock,
						const struct wire_event *event,
						const struct wire_event *end, bool with_contexts)
{
	enum { LOOKAHEAD = 32, COSTS_PER_EVENT = 2 };
	// Each event adds one frame at most, so that room is checked once for many.
	size_t room = graph->last_frame - graph->pulse.top;
	if (with_contexts)
		room = MIN(room,
			   (size_t)(graph->costs + MAX_CONTEXT_BATCH - graph->pulse.next_cost) /
				   COSTS_PER_EVENT);
	end = MIN(end, event + room);
	struct loop loop = { graph->pulse, *clock, event, with_contexts };
	while (loop.event < end) {
		// The ring is read once, and should not push the tables out of the cache.
		__builtin_prefetch(loop.event + LOOKAHEAD, false, 0);
		__builtin_prefetch(&graph->blocks[wire_site_block(loop.event[LOOKAHEAD / 4].site)]);
		enum wire_event_kind kind = wire_site_kind(loop.event->site);
		if (kind == WIRE_CALL	  ? !take_call(&loop, graph, end)
		    : kind == WIRE_RETURN ? !take_return(&loop, graph)
					  : !take_first_tail_call(&loop, graph))
			break;
	}
	graph->pulse = loop.pulse;
	*clock = loop.clock;
	return loop.event;
}

const struct wire_event *take_usual_events(struct call_graph *graph, uint64_t *clock,
					   const struct wire_event *event,
					   const struct wire_event *end)
{
	return graph->keeps_contexts ? take_events(graph, clock, event, end, true)
				     : take_events(graph, clock, event, end, false);
}
