// Counts the calls along each edge, and what they cost.
#include "translator/engine/shadow_stack.h"
#include "translator/tools/counting.h"

static uint32_t counts_offset(uint32_t call)
{
	return IN_SLOT(edge_counts) + wire_call_edge(call) * sizeof(struct wire_edge_counts);
}

static uint32_t cost_offset(uint32_t call)
{
	return counts_offset(call) + offsetof(struct wire_edge_counts, costs) +
	       wire_call_nesting(call) * sizeof(int64_t);
}

static bool has_own_cost(uint32_t call)
{
	return wire_call_nesting(call) != WIRE_ALONG_EDGE;
}

static void emit_pass(const struct probe *at, uint32_t call)
{
	uint32_t offset = counts_offset(call) + offsetof(struct wire_edge_counts, passes);
	arch_emit_add(at, &(struct addition){ offset, 1 }, 1);
}

static void emit_reentry(const struct probe *at, uint32_t edge)
{
	uint8_t *skip = emit_if_counting(at);
	emit_pass(at, edge);
	emit_end_if_counting(at, skip);
}

static void emit_entry(const struct probe *at, uint32_t call)
{
	uint8_t *skip = emit_if_counting(at);
	emit_pass(at, call);
	if (has_own_cost(call))
		arch_emit_add_time(at, cost_offset(call), true);
	emit_end_if_counting(at, skip);
}

static void emit_exit(const struct probe *at, uint32_t call)
{
	if (!has_own_cost(call))
		return;
	uint8_t *skip = emit_if_counting(at);
	arch_emit_add_time(at, cost_offset(call), false);
	emit_end_if_counting(at, skip);
}

static void add_cost(struct thread *thread, uint32_t call, int64_t amount)
{
	if (has_own_cost(call))
		*(int64_t *)thread_memory(thread, cost_offset(call)) += amount;
}

static void count_call(struct thread *thread, uint32_t edge)
{
	if (is_counting(thread))
		slot_of(thread)->edge_counts[edge].calls++;
}

static void enter(struct thread *thread)
{
	uint32_t call = thread->top->call;
	if (call & WIRE_IS_CALL)
		count_call(thread, wire_call_edge(call));
	if (is_counting(thread))
		add_cost(thread, call, -thread->now);
}

static void leave(struct thread *thread)
{
	if (is_counting(thread))
		add_cost(thread, thread->top->call, thread->now);
}

// For a pause, all open calls end, and afterwards they begin again.
void call_graph_switch(struct thread *thread, const struct wire_frame *top, uint64_t time,
		       bool pauses)
{
	for (; top > first_frame(thread); top--)
		add_cost(thread, top->call, pauses ? time : -time);
}

// sear can work out an inlined call's edge from the counts of its blocks, but not its context.
static bool allows_inlining(void)
{
	return shared->inlines_calls;
}

const struct tool call_graph_tool = {
	.start = run_counts,
	.entry = emit_entry,
	.exit = emit_exit,
	.dispatched_entry = enter,
	.dispatched_exit = leave,
	.reentry = emit_reentry,
	.dispatched_reentry = count_call,
	.allows_inlining = allows_inlining,
};
