// Writes an event for each call, return and tail call, from which sear keeps the shadow stack.
//
// A branch does not know its target's block, so it only leaves its site in thread->branch_tag. The
// target's entry stub writes the event.
#include "translator/engine/arch.h"
#include "translator/engine/ring.h"

// A return to the start of a function enters it as a jump does.
#define RETURN_TO_FUNCTION_SITE wire_site(WIRE_JUMP, 0, 0)

static uint32_t counter_parts;

static bool start(void)
{
	// Where every block is an event, nothing adds to the instruction counter.
	counter_parts = shared->logs_every_block ? 1 : WIRE_COUNTER_PARTS;
	return true;
}

// With the block's length, the event also counts it.
static uint32_t counting_site(enum wire_event_kind kind, uint32_t block)
{
	return wire_site(kind, block, blocks[block].length);
}

static void tag_call(const struct probe *at)
{
	arch_emit_store32(at, IN_THREAD(branch_tag), counting_site(WIRE_CALL, at->block));
}

static void tag_jump(const struct probe *at)
{
	arch_emit_store32(at, IN_THREAD(branch_tag), wire_site(WIRE_JUMP, at->block, 0));
}

static void log_return(const struct probe *at)
{
	arch_emit_return_event(at, counting_site(WIRE_RETURN, at->block), counter_parts);
}

static void log_entry(const struct probe *at, enum arrival arrival)
{
	if (arrival == ARRIVED_BY_RETURN)
		arch_emit_store32(at, IN_THREAD(branch_tag), RETURN_TO_FUNCTION_SITE);
	arch_emit_entry_event(at, counter_parts);
}

static uint32_t site_of(const struct thread *thread, enum arrival arrival, uint32_t from)
{
	switch (arrival) {
	case ARRIVED_BY_BRANCH:
		return thread->branch_tag;
	case ARRIVED_BY_RETURN:
		return RETURN_TO_FUNCTION_SITE;
	case ARRIVED_BY_UNWIND:
		return counting_site(WIRE_UNWIND, from);
	case ARRIVED_AT_RESTORER:
		return wire_site(WIRE_SIGNAL, 0, 0);
	default:
		return wire_site(WIRE_CALL, 0, 0);
	}
}

static void log_dispatched_entry(struct thread *thread, uint32_t block, enum arrival arrival,
				 uint32_t from)
{
	ring_add_now(thread, site_of(thread, arrival, from), block);
}

// sear can work out an inlined call's edge from the counts of its blocks, but not its context.
static bool allows_inlining(void)
{
	return shared->inlines_calls;
}

// A thread that is interrupted in an inlined call goes on in the function itself, whose return
// writes an event. So the call gets its event now.
static void log_inlined_call(struct thread *thread, const struct interruption *stop)
{
	uint32_t call = stop->block - blocks[stop->block].inline_index;
	if (call == stop->block)
		return;
	uint64_t stack =
		blocks[call].notes_stack ? thread->stack_at_call : thread->registers[STACK_POINTER];
	ring_add(thread, counting_site(WIRE_CALL, call), wire_instruction_counter(&thread->wire),
		 call + 1, stack);
}

const struct tool call_graph_tool = {
	.start = start,
	.call = tag_call,
	.tail_call = tag_jump,
	.ret = log_return,
	.entry = log_entry,
	.dispatched_entry = log_dispatched_entry,
	.allows_inlining = allows_inlining,
	.interruption = log_inlined_call,
};
