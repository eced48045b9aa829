#include "analysis/kinds/trace_kind.h"

#include <inttypes.h>

#include "analysis/profile/call_walk.h"
#include "analysis/profile/summary.h"
#include "base/text.h"

// A function's first instruction may belong to a function that was inlined there.
static void drop_inline_frames(void *context, const struct event_batch *batch)
{
	struct recording *rec = context;
	for (size_t i = 0; i < batch->count; i++) {
		uint32_t location = rec->stacks.items[batch->columns[CONTEXT_STACK][i]].location;
		rec->location_frames.items[location] = frame_without_inlining(rec, location);
	}
}

static struct error *prepare(const struct recording_file *file)
{
	return recording_file_scan(file, STREAM_CONTEXTS, drop_inline_frames, file->rec);
}

struct forwarding {
	cost_sink *sink;
	void *context;
	struct call_walk walk;
};

static inline void forward_step(void *context, const struct walked_thread *thread,
				const struct call_event *event)
{
	const struct forwarding *to = context;
	if (thread->open.count) {
		const struct walked_call *call = &thread->open.items[thread->open.count - 1];
		to->sink(to->context,
			 &(struct cost_event){ thread->time_ns, event->thread, call->stack,
					       event->time_ns - thread->time_ns });
	}
	if (event->is_entry && !event->is_resumed)
		to->sink(to->context,
			 &(struct cost_event){ event->time_ns, event->thread, event->stack, 0, 1 });
}

static void forward_steps(void *context, const struct event_batch *batch)
{
	call_walk_batch(&((struct forwarding *)context)->walk, batch, forward_step, context);
}

static struct error *scan(const struct recording_file *file, cost_sink *sink, void *context)
{
	struct forwarding to = { sink, context };
	return call_walk_run(file, &to.walk, forward_steps, forward_step, &to);
}

static void forward_contexts(void *context, const struct event_batch *batch)
{
	const struct forwarding *to = context;
	const uint64_t *const *column = batch->columns;
	for (size_t i = 0; i < batch->count; i++)
		to->sink(to->context,
			 &(struct cost_event){ 0, column[CONTEXT_THREAD][i],
					       column[CONTEXT_STACK][i], column[CONTEXT_SELF][i],
					       column[CONTEXT_CALLS][i] });
}

static struct error *scan_totals(const struct recording_file *file, cost_sink *sink, void *context)
{
	// The totals of an unfinished recording lag behind its calls.
	if (file->damage)
		return scan(file, sink, context);
	return recording_file_scan(file, STREAM_CONTEXTS, forward_contexts,
				   &(struct forwarding){ sink, context });
}

uint64_t trace_call_count(const struct profile *profile)
{
	uint64_t calls = 0;
	for (size_t stack = 0; stack < profile->rec->stacks.count; stack++)
		calls += profile->stack_calls[stack];
	return calls;
}

static char *describe_calls(const struct profile *profile, uint64_t calls)
{
	const struct recording *rec = profile->rec;
	struct buffer out = { 0 };
	text_add_count(&out, calls);
	buffer_add_text(&out,
			profile->total != profile->unfiltered_total ? " selected, in " : " in ");
	text_add_duration(&out, profile->total);
	buffer_add_text(&out, " of wall time");
	if (recording_number(rec, FACT_MAIN_THREAD_ONLY))
		buffer_add_text(&out, " on main threads");
	else if (rec->threads.count > 2)
		buffer_add_text(&out, ", summed over threads");
	if (recording_number(rec, FACT_TRACED_FUNCTIONS) <
	    recording_number(rec, FACT_INSTRUMENTED_FUNCTIONS)) {
		buffer_add_text(&out, "; the filter kept ");
		text_add_count(&out, recording_number(rec, FACT_TRACED_FUNCTIONS));
		buffer_add_text(&out, " of ");
		summary_add_counted(&out, recording_number(rec, FACT_INSTRUMENTED_FUNCTIONS),
				    "function", "functions");
	}
	if (recording_number(rec, FACT_MIN_DURATION_NS)) {
		buffer_add_text(&out, "; calls under ");
		text_add_duration(&out, recording_number(rec, FACT_MIN_DURATION_NS));
		buffer_add_text(&out, " count as their caller's own time");
	}
	return buffer_take_text(&out);
}

static char *describe_cost(const struct profile *profile, uint64_t calls)
{
	uint64_t cost_ns = recording_number(profile->rec, FACT_CALL_COST_NS);
	if (!cost_ns || !calls)
		return NULL;
	struct buffer out = { 0 };
	buffer_format(&out, "adds %" PRIu64 " ns to each call, as measured at the start", cost_ns);
	if (!recording_number(profile->rec, FACT_MIN_DURATION_NS))
		buffer_format(&out, ": %s of the time shown",
			      percent_of(calls * cost_ns, profile->total).text);
	return buffer_take_text(&out);
}

// What translated code loses besides the events cannot be measured in one run.
static char *describe_translator(const struct recording *rec)
{
	uint64_t percent = recording_number(rec, FACT_SLOWDOWN_PERCENT);
	if (!percent)
		return NULL;
	struct buffer out = { 0 };
	buffer_add_text(&out, "the translator took ");
	text_add_duration(&out, recording_number(rec, FACT_TRANSLATOR_NS));
	buffer_format(
		&out,
		" more, which no function's time includes; with the cost of calls, it slows %s ",
		rec->threads.count > 2 ? "the busiest thread" : "this run");
	if (percent >= LARGEST_SLOWDOWN_PERCENT)
		buffer_format(&out, "over %d times", LARGEST_SLOWDOWN_PERCENT / 100);
	else
		// That thread may also wait for others, which are slowed too.
		buffer_format(&out, "%s %.1f times", rec->threads.count > 2 ? "at least" : "about",
			      (double)percent / 100);
	return buffer_take_text(&out);
}

static char *describe_flight(const struct recording *rec)
{
	if (!recording_number(rec, FACT_LAST_CALLS))
		return NULL;
	struct buffer out = { 0 };
	buffer_add_text(&out, "each thread's last ");
	summary_add_counted(&out, recording_number(rec, FACT_LAST_CALLS), "call", "calls");
	if (recording_number(rec, FACT_TRIGGER_CALL_NS)) {
		buffer_format(&out, ", until %s returned after ",
			      recording_fact(rec, FACT_TRIGGER) ?: "a trigger");
		text_add_duration(&out, recording_number(rec, FACT_TRIGGER_CALL_NS));
	}
	return buffer_take_text(&out);
}

const char *trace_unseen_heap(const struct recording *rec)
{
	return recording_number(rec, FACT_ALLOCATIONS) ? NULL
						       : recording_fact(rec, FACT_UNSEEN_HEAP);
}

void trace_add_resident_size(struct buffer *out, const struct recording *rec)
{
	if (!recording_fact(rec, FACT_PEAK_RESIDENT_BYTES))
		return;
	buffer_add_text(out, rec->processes.count > 2
				     ? "; peak resident size of the largest process "
				     : "; peak resident size ");
	text_add_bytes(out, recording_number(rec, FACT_PEAK_RESIDENT_BYTES));
}

static char *describe_heap(const struct recording *rec)
{
	if (!recording_number(rec, FACT_HEAP_TRACED))
		return NULL;
	if (trace_unseen_heap(rec))
		return string_copy("not seen");
	struct buffer out = { 0 };
	summary_add_counted(&out, recording_number(rec, FACT_ALLOCATIONS), "allocation",
			    "allocations");
	buffer_add_text(&out, ", which sear memory shows");
	if (recording_fact(rec, FACT_HEAP_PEAK_BYTES)) {
		buffer_add_text(&out, "; peak ");
		text_add_bytes(&out, recording_number(rec, FACT_HEAP_PEAK_BYTES));
	}
	trace_add_resident_size(&out, rec);
	return buffer_take_text(&out);
}

static void describe(const struct profile *profile, struct summary *out)
{
	uint64_t calls = trace_call_count(profile);
	if (profile->unfiltered_total ||
	    recording_number(profile->rec, FACT_INSTRUMENTED_FUNCTIONS))
		summary_add(out, "Calls", describe_calls(profile, calls));
	summary_add(out, "Kept", describe_flight(profile->rec));
	summary_add(out, "Tracer", describe_cost(profile, calls));
	summary_add(out, "Engine", describe_translator(profile->rec));
	summary_add(out, "Heap", describe_heap(profile->rec));
}

static void note_count(struct string_list *out, uint64_t count, const char *one, const char *many,
		       const char *rest)
{
	if (!count)
		return;
	struct buffer note = { 0 };
	summary_add_counted(&note, count, one, many);
	buffer_add_text(&note, rest);
	array_push(out, buffer_take_text(&note));
}

void trace_note_loss(const struct recording *rec, struct string_list *out)
{
	uint64_t dropped = recording_number(rec, FACT_DROPPED_EVENTS);
	uint64_t without_ring = recording_number(rec, FACT_EVENTS_WITHOUT_RING);
	uint64_t lost = recording_number(rec, FACT_LOST);
	note_count(out, dropped, "event was", "events were",
		   " dropped because sear fell behind; later calls stand under [cut stack]. Trace "
		   "fewer functions, or leave out --drop.");
	note_count(
		out, without_ring, "event was", "events were",
		" lost because a thread could get no buffer. Raise ulimit -v. Over 8,192 threads, "
		"or a PID namespace with its own /proc, also cause this.");
	note_count(out, lost - MIN(lost, dropped + without_ring), "event was", "events were",
		   " lost because a signal handler interrupted it for too long.");
}

static void note_emptiness(const struct profile *profile, struct string_list *out)
{
	const struct recording *rec = profile->rec;
	const char *note = NULL;
	if (profile->unfiltered_total)
		note = "No call passes the filters.";
	else if (recording_number(rec, FACT_TRACED_FUNCTIONS))
		note = !recording_number(rec, FACT_MIN_DURATION_NS)
			       ? "No traced function was called."
		       : recording_number(rec, FACT_LAST_CALLS)
			       ? "None of the last calls lasted long enough. --last counts the shorter ones too, so raise it."
			       : "No call lasted long enough.";
	else if (recording_number(rec, FACT_INSTRUMENTED_FUNCTIONS))
		note = "The filter matches no function. List them with: sear filter -p BINARY";
	if (note && !profile->total)
		array_push(out, string_copy(note));
}

static void add_notes(const struct profile *profile, struct string_list *out)
{
	const struct recording *rec = profile->rec;
	note_emptiness(profile, out);
	trace_note_loss(rec, out);
	note_count(out, recording_number(rec, FACT_INFERRED_ENDS), "call", "calls",
		   " did not return, as with an exception, a longjmp or an exit. Such an end is "
		   "inferred, and its time is an estimate.");
	note_count(
		out, recording_number(rec, FACT_SKIPPED_HOOKS), "call", "calls",
		" skipped the hook of -finstrument-functions, as exceptions do with Clang. Later "
		"calls may wrongly stand under them. Use -fxray-instrument, or GCC.");
	note_count(out, recording_number(rec, FACT_STRAY_EXITS), "return", "returns",
		   " matched no open call, so some callers and times are wrong. The cause is a "
		   "switch between stacks that lie too close together to be told apart.");
	note_count(out, recording_number(rec, FACT_UNSURE_SWITCHES), "call", "calls",
		   " on a coroutine's stack began a large frame or another coroutine. The tracer "
		   "cannot tell which, so [cut stack] stands for the callers.");
	if (recording_number(rec, FACT_LARGEST_LAG_NS) && rec->threads.count > 2) {
		struct buffer note = { 0 };
		buffer_add_text(
			&note,
			"A thread's clock stands still while the translator works for it, so the timelines of two threads may be up to ");
		text_add_duration(&note, recording_number(rec, FACT_LARGEST_LAG_NS));
		buffer_add_text(&note, " apart.");
		array_push(out, buffer_take_text(&note));
	}
	if (recording_number(rec, FACT_LAST_CALLS) && profile->end_costs[STACK_CUT_BY_LOSS])
		array_push(
			out,
			string_copy(
				"The flight recorder lost track of a thread's earlier calls, so [cut stack] stands for them. Very deep stacks and coroutines cause this."));
	uint64_t waited_ns = recording_number(rec, FACT_WAITED_NS);
	if (waited_ns > profile->unfiltered_total / 100 && profile->total) {
		struct buffer note = { 0 };
		bool has_heap = recording_number(rec, FACT_HEAP_TRACED);
		// "Up to", because an allocation may also have waited outside all traced calls.
		buffer_add_text(&note,
				has_heap ? "The times include up to " : "The times include ");
		text_add_duration(&note, waited_ns);
		buffer_format(&note, " in which the program waited for sear. %s",
			      has_heap ? "For truer times, leave out --allocs."
				       : "Trace fewer functions.");
		array_push(out, buffer_take_text(&note));
	}
	if (recording_number(rec, FACT_ALLOCATIONS) && profile->total)
		array_push(out, string_copy("The times include the tracing of allocations."));
	if (profile->end_costs[STACK_CUT_TOO_MANY])
		array_push(
			out,
			string_format(
				"The limit on calling contexts was reached: %s of the time stands "
				"under [cut stack], and is missing from its callers' totals.",
				percent_of(profile->end_costs[STACK_CUT_TOO_MANY], profile->total)
					.text));
}

const struct kind trace_kind = {
	.name = "trace",
	.title = "Time",
	.unit = "nanosecond",
	.units = "nanoseconds",
	.detail = DETAIL_CALLS,
	.has_stacks = true,
	.has_time = true,
	.has_calls = true,
	.cost_is_ns = true,
	.prepare = prepare,
	.scan = scan,
	.scan_totals = scan_totals,
	.describe = describe,
	.add_notes = add_notes,
};
