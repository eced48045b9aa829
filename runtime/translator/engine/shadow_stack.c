#include "translator/engine/shadow_stack.h"

#include "translator/engine/arch.h"

uint32_t common_pad;
static uint32_t function_states, edge_states;

void shadow_stacks_start(void)
{
	function_states = tool_reserve(WIRE_MAX_FUNCTIONS * sizeof(uint32_t));
	edge_states = tool_reserve(WIRE_MAX_EDGES * sizeof(uint32_t));
	common_pad = arch_emit_exit(&cold, EXIT_RETURN, 0);
}

uint32_t function_state(uint32_t function)
{
	return function_states + function * sizeof(uint32_t);
}

uint32_t edge_state(uint32_t original)
{
	return edge_states + original * sizeof(uint32_t);
}

// The top bit is left out, as an immediate operand would extend it.
uint32_t chain_bit(uint32_t function)
{
	return 1U << function % 31;
}

static uint32_t *state_at(struct thread *thread, uint32_t offset)
{
	return thread_memory(thread, offset);
}

void shadow_stack_begin(struct thread *thread, struct thread *maker, bool is_forked)
{
	thread->now = WIRE_START_TIME;
	thread->deadline = NO_DEADLINE;
	thread->is_overhead = true;
	thread->edges = edges;
	thread->top = first_frame(thread);
	thread->deepest = thread->top + WIRE_MAX_DEPTH;
	*thread->top = (struct wire_frame){ (uint64_t)cache + common_pad, .stack = NEVER_RETURNS };
	CALL_HOOKS(thread_start, thread, maker, is_forked);
	if (!is_forked)
		return;
	for (const struct wire_frame *frame = first_frame(maker) + 1; frame <= maker->top; frame++)
		shadow_stack_reopen(thread, frame->call, frame->stack);
}

void shadow_stack_open(struct thread *thread, uint32_t id, uint32_t stack, uint32_t flags)
{
	const struct edge *edge = &edges[id];
	uint32_t *outermost = state_at(thread, function_state(edge->function));
	enum wire_nesting nesting = WIRE_OUTERMOST;
	if (!*outermost) {
		*outermost = edge->original;
	} else if (thread->top >= thread->deepest) {
		remark("Recursive calls more than %lu deep count in their callers.",
		       (uint64_t)WIRE_MAX_DEPTH);
		if (flags & WIRE_IS_CALL)
			CALL_HOOKS(dispatched_reentry, thread, id);
		return;
	} else if (*outermost == edge->original || *state_at(thread, edge_state(edge->original))) {
		nesting = WIRE_ALONG_EDGE;
	} else {
		nesting = WIRE_RECURSIVE;
		*state_at(thread, edge_state(edge->original)) = true;
	}
	const struct wire_frame *below = thread->top++;
	*thread->top = (struct wire_frame){ (uint64_t)cache + common_pad, thread->now, stack,
					    .call = id | nesting << WIRE_NESTING_SHIFT | flags };
	if (flags & WIRE_IS_TAIL)
		thread->top->chain = below->chain | chain_bit(frame_edge(below)->function) |
				     chain_bit(edge->function);
	CALL_HOOKS(dispatched_entry, thread);
}

void shadow_stack_reopen(struct thread *thread, uint32_t call, uint32_t stack)
{
	shadow_stack_open(thread, wire_call_edge(call), stack,
			  call & (WIRE_IS_TAIL | WIRE_CAME_BY_STUB | WIRE_STARTS_STACK));
}

void shadow_stack_close_above(struct thread *thread, const struct wire_frame *kept)
{
	if (thread->top > kept)
		CALL_HOOKS(catch_up, thread, kept);
	for (; thread->top > kept; thread->top--) {
		const struct edge *edge = frame_edge(thread->top);
		tools_exit_frame(thread);
		if (wire_call_nesting(thread->top->call) == WIRE_OUTERMOST)
			*state_at(thread, function_state(edge->function)) = 0;
		else if (wire_call_nesting(thread->top->call) == WIRE_RECURSIVE)
			*state_at(thread, edge_state(edge->original)) = false;
		else
			thread->top->entered = 0;
	}
}

const struct wire_frame *chain_start(const struct wire_frame *frame)
{
	while (frame->call & WIRE_IS_TAIL)
		frame--;
	return frame;
}
