// For `sear trace`: writes an event with the time whenever a frame is pushed or popped. The
// linker's stubs and the functions that sear leaves out get none.
#include "translator/engine/shadow_stack.h"
#include "translator/tools/event_ring.h"
#include "translator/tools/traced_functions.h"

static bool start(void)
{
	if (shared->tracing.is_on && !shared->tracing.call_cost)
		shared->tracing.call_cost = event_ring_measure();
	return shared->tracing.is_on;
}

static void start_thread(struct thread *thread, struct thread *maker, bool is_forked)
{
	event_ring_start(thread, maker, shared->tracing.main_thread_only && maker && !is_forked);
}

static bool is_watched(code_place entry)
{
	if (!shared->tracing.asks_of_functions)
		return false;
	struct traced_function function = traced_function_at(entry);
	return function.is_trigger || function.marks_of_choice;
}

static struct traced_function callee_of(uint32_t call)
{
	uint32_t edge = wire_call_edge(call);
	if (edge_leads_to_stub(edge))
		return (struct traced_function){ 0 };
	// sear takes the first function's number as the sign that the program runs.
	if (shared->heap.skips_calls && shared->tracing.function_count)
		return (struct traced_function){ 0 };
	struct traced_function callee = traced_function_at(function_entry(edges[edge].function));
	return shared->heap.skips_calls ? (struct traced_function){ 0 } : callee;
}

static enum trace_kind kind_of_entry(uint32_t call)
{
	return call & WIRE_IS_CALL ? TRACE_ENTRY : TRACE_RESUME;
}

static void emit(const struct probe *at, enum trace_kind kind, uint32_t call)
{
	uint32_t number = callee_of(call).number;
	if (number)
		event_ring_emit(at, trace_code(kind, number));
}

static void emit_entry(const struct probe *at, uint32_t call)
{
	emit(at, kind_of_entry(call), call);
}

static void emit_exit(const struct probe *at, uint32_t call)
{
	emit(at, TRACE_EXIT, call);
}

// The function's last call ends, and a new one takes its frame.
static void emit_reentry(const struct probe *at, uint32_t edge)
{
	emit(at, TRACE_TAIL_EXIT, edge);
	emit(at, TRACE_ENTRY, edge);
}

static void add(struct thread *thread, enum trace_kind kind, uint32_t call,
		const struct wire_frame *frame)
{
	struct traced_function callee = callee_of(call);
	struct wire_call_trace *trace = trace_of(thread);
	if (!callee.number || trace->last_cursor)
		return;
	struct trace_event event = event_ring_add(thread, trace_code(kind, callee.number), frame);
	// The calls that a forked thread opens before it has a pid are its maker's to time.
	if (!callee.is_trigger || (kind == TRACE_RESUME && !thread->wire.pid))
		return;
	if (kind == TRACE_ENTRY || kind == TRACE_RESUME)
		flight_enter_trigger(&trace->flight, event.ticks, event.sp);
	else if (kind <= TRACE_TAIL_EXIT &&
		 flight_leave_trigger(&shared->tracing.flight, &trace->flight, event,
				      trace->writer.lag))
		shared_ring_doorbell();
}

static void enter(struct thread *thread)
{
	add(thread, kind_of_entry(thread->top->call), thread->top->call, thread->top);
}

static void leave(struct thread *thread)
{
	enum trace_kind kind = !thread->last_skipped		    ? TRACE_EXIT
			       : thread->top > thread->last_skipped ? TRACE_SUSPEND
								    : TRACE_JUMP;
	add(thread, kind, thread->top->call, thread->top);
	uint8_t marks = callee_of(thread->top->call).marks_of_choice;
	if (marks && kind == TRACE_EXIT)
		traced_function_note_choice(thread->registers[RESULT_REGISTER], marks);
}

// A call that is too deep for a frame counts, but takes no time.
static void reenter(struct thread *thread, uint32_t edge)
{
	if (thread->top >= thread->deepest) {
		add(thread, TRACE_ENTRY, edge, thread->top + 1);
		add(thread, TRACE_EXIT, edge, thread->top + 1);
		return;
	}
	add(thread, TRACE_TAIL_EXIT, edge, thread->top);
	add(thread, TRACE_ENTRY, edge, thread->top);
}

const struct tool call_trace_tool = {
	.start = start,
	.entry = emit_entry,
	.exit = emit_exit,
	.dispatched_entry = enter,
	.dispatched_exit = leave,
	.reentry = emit_reentry,
	.dispatched_reentry = reenter,
	.watches_function = is_watched,
	.overhead = event_ring_pause_clock,
	.thread_start = start_thread,
};
