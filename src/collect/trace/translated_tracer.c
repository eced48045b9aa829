// Runs a program under the translator, and records its calls. One thread does all the work.

#include "base/clock.h"
#include "base/futex.h"
#include "collect/common/run_facts.h"
#include "collect/trace/last_calls.h"
#include "collect/trace/method.h"
#include "collect/trace/translated_events.h"
#include "collect/trace/translated_functions.h"
#include "collect/trace/translated_heap.h"
#include "collect/translator/launch.h"
#include "collect/translator/threads.h"
#include "wire/counts.h"

#define NAP_NS (2 * NS_PER_MS)
#define NEWS_INTERVAL_NS NS_PER_MS
#define CHECK_INTERVAL_NS (20 * NS_PER_MS)

struct translated_trace {
	const struct tracer_options *options;
	struct recording *rec;
	struct writer *writer;
	struct wire_header *header;
	struct tick_clock clock;
	struct translated_threads threads;
	struct translated_functions functions;
	struct call_tree calls;
	struct translated_heap heap;
	bool has_saved;	 // the trigger has fired
	uint64_t end_ns; // of the command, by clock_now_ns()
	pid_t command_pid;
	// Of the threads that are closed.
	uint64_t overhead_ns, stray_exits, largest_lag_ns;
	uint64_t most_added_ns, slowdown_percent; // of the thread that lost the most time
};

// A translated thread's `state`.
struct thread_state {
	struct event_reader reader;
	bool is_open, is_closed;
	uint64_t start_ns, end_ns; // by the thread's own clock
};

// NULL if the thread has no more calls to give, or none yet.
static struct thread_state *open_thread(struct translated_trace *trace,
					struct translated_thread *thread)
{
	struct thread_state *state = thread ? thread->state : NULL;
	if (!state || state->is_closed || !thread->wire->pid)
		return NULL;
	if (state->is_open)
		return state;
	struct wire_call_trace *wire = &wire_slot_of(thread->wire)->trace;
	if (!__atomic_load_n(&wire->ring_address, __ATOMIC_ACQUIRE))
		return NULL;
	state->is_open = true;
	uint32_t row = translated_thread_row(&trace->threads, thread);
	// By any other clock the start could lie after the first calls, which would then take no
	// time. A trace without calls keeps real time.
	uint64_t lag = trace->options->skips_calls ? wire->inherited_lag : 0;
	state->start_ns = tick_clock_ns(trace->clock, wire->started_at + lag);
	trace->rec->threads.items[row].start_ns = state->start_ns;
	event_reader_start(&state->reader, wire, trace->clock);
	state->reader.shadow.min_duration_ns = trace->options->min_duration_ns;
	call_log_start(&state->reader.shadow.log, &trace->calls, row);
	shadow_stack_set_time(&state->reader.shadow, state->start_ns);
	return state;
}

// When the thread was last known to be alive. The two clocks drift apart, so this counts back from
// the present.
static uint64_t alive_ns(const struct translated_trace *trace,
			 const struct translated_thread *thread)
{
	uint64_t seen_ns = thread->wire->pid == trace->command_pid && trace->end_ns
				   ? trace->end_ns
				   : thread->process->alive_ns;
	uint64_t now_ns = clock_now_ns();
	uint64_t ago_ns = now_ns - MIN(thread->wire->end_ns ?: seen_ns, now_ns);
	uint64_t time_ns = tick_clock_now_ns(trace->clock);
	return time_ns - MIN(ago_ns, time_ns);
}

// A sum over all threads would let those that only wait hide the slowdown.
static void add_overhead(struct translated_trace *trace, const struct thread_state *state,
			 uint64_t lag)
{
	const struct event_reader *reader = &state->reader;
	uint64_t own_ns =
		tick_clock_span_ns(trace->clock, lag - MIN(reader->trace->inherited_lag, lag));
	uint64_t cost_ns = tick_clock_span_ns(trace->clock, trace->header->tracing.call_cost);
	uint64_t added_ns = own_ns + event_reader_calls(reader) * cost_ns / TRACE_COST_CALLS;
	uint64_t all_ns = own_ns + state->end_ns - state->start_ns;
	trace->overhead_ns += own_ns;
	trace->largest_lag_ns = MAX(trace->largest_lag_ns, tick_clock_span_ns(trace->clock, lag));
	if (added_ns <= trace->most_added_ns)
		return;
	trace->most_added_ns = added_ns;
	uint64_t program_ns = MAX(all_ns - MIN(added_ns, all_ns), 1);
	trace->slowdown_percent = MIN(100 * all_ns / program_ns, LARGEST_SLOWDOWN_PERCENT);
}

// Logs the rest of its calls.
static void close_thread(struct translated_trace *trace, struct translated_thread *thread)
{
	struct thread_state *state = open_thread(trace, thread);
	if (!state)
		return;
	state->is_closed = true;
	struct event_reader *reader = &state->reader;
	struct shadow_stack *shadow = &reader->shadow;
	const struct flight_control *flight = &trace->header->tracing.flight;
	uint64_t lag = trace->options->skips_calls ? 0 : reader->trace->writer.lag;
	uint64_t stopped_at = flight->stopped_at ?: UINT64_MAX;
	if (trace->options->last_calls)
		event_reader_read_last(reader, trace->options->last_calls, stopped_at - lag);
	else
		event_reader_read(reader);
	uint64_t lag_ns = tick_clock_span_ns(trace->clock, lag);
	uint64_t end_ns =
		thread->has_ended ? alive_ns(trace, thread) : tick_clock_now_ns(trace->clock);
	last_calls_end(flight, trace->clock, shadow, end_ns, lag_ns);
	state->end_ns = shadow->time_ns;
	add_overhead(trace, state, lag);
	trace->stray_exits += shadow->stray_exits;
	shadow_stack_release(shadow);
}

static void set_times(struct translated_trace *trace, const struct translated_thread *thread)
{
	const struct thread_state *state = thread->state;
	if (!state->is_closed)
		return;
	struct thread *row = &trace->rec->threads.items[thread->row];
	struct process *process = &trace->rec->processes.items[row->process];
	row->start_ns = state->start_ns;
	row->end_ns = state->end_ns;
	process->start_ns = MIN(process->start_ns, row->start_ns);
	writer_row_changed(trace->writer, TABLE_THREADS, thread->row);
}

static void finish_thread(void *context, struct translated_thread *thread)
{
	struct translated_trace *trace = context;
	if (trace->options->traces_heap)
		translated_heap_end_thread(&trace->heap, thread, alive_ns(trace, thread));
	close_thread(trace, thread);
	set_times(trace, thread);
}

static void describe_progress(struct translated_trace *trace)
{
	struct recording *rec = trace->rec;
	const struct wire_tracing *tracing = &trace->header->tracing;
	uint64_t functions = trace->options->skips_calls ? 0 : tracing->function_count;
	if (trace->options->traces_heap)
		heap_log_describe(&trace->heap.log);
	recording_set_number(rec, FACT_WALL_NS, tick_clock_now_ns(trace->clock));
	describe_call_cost(rec, trace->clock, tracing->call_cost);
	recording_set_number(rec, FACT_LOST, 0);
	recording_set_number(rec, FACT_INFERRED_ENDS, trace->calls.inferred_ends);
	recording_set_number(rec, FACT_STRAY_EXITS, trace->stray_exits);
	recording_set_number(rec, FACT_INSTRUMENTED_FUNCTIONS, functions);
	recording_set_number(rec, FACT_TRACED_FUNCTIONS,
			     functions - MIN(trace->functions.left_out, functions));
	recording_set_number(rec, FACT_TRANSLATOR_NS, trace->overhead_ns);
	recording_set_number(rec, FACT_LARGEST_LAG_NS, trace->largest_lag_ns);
	recording_set_number(rec, FACT_SLOWDOWN_PERCENT, trace->slowdown_percent);
}

static struct error *flush(struct translated_trace *trace)
{
	array_for_each (thread, &trace->threads.by_slot) {
		struct thread_state *state = open_thread(trace, *thread);
		if (state)
			call_log_flush(&state->reader.shadow.log);
	}
	describe_progress(trace);
	return writer_flush(trace->writer);
}

static void read_rings(struct translated_trace *trace)
{
	array_for_each (thread, &trace->threads.by_slot) {
		struct thread_state *state = open_thread(trace, *thread);
		if (state)
			event_reader_read(&state->reader);
	}
}

static void describe_trigger(struct translated_trace *trace)
{
	const struct flight_control *flight = &trace->header->tracing.flight;
	AUTO(trigger_search_release)
	struct trigger_search search = { trace->options->filter.trigger };
	if (search.name && !flight->longest_ticks)
		translated_functions_search(&trace->functions, &search);
	trigger_describe(trace->rec, flight, trace->clock, &search);
}

static struct error *save_at_trigger(struct translated_trace *trace)
{
	trace->has_saved = true;
	translated_threads_take_news(&trace->threads, clock_now_ns());
	array_for_each (thread, &trace->threads.by_slot)
		if (*thread)
			finish_thread(trace, *thread);
	describe_trigger(trace);
	struct error *err = flush(trace);
	if (!err)
		trace->options->announce_trigger(trace->rec);
	return err;
}

static struct error *follow(struct translated_trace *trace, struct child *child)
{
	struct wire_header *header = trace->header;
	uint64_t news_ns = 0, checked_ns = 0, flushed_ns = 0;
	struct error *err = NULL;
	for (uint32_t doorbell, heard = 0;
	     doorbell = header->doorbell, !err && !child_poll(child);) {
		uint64_t now_ns = clock_now_ns();
		translated_functions_answer(&trace->functions);
		bool is_check_due = now_ns - checked_ns >= CHECK_INTERVAL_NS;
		if (is_check_due || (heard != doorbell && now_ns - news_ns >= NEWS_INTERVAL_NS)) {
			heard = doorbell;
			news_ns = now_ns;
			checked_ns = is_check_due ? now_ns : checked_ns;
			translated_threads_take_news(&trace->threads, is_check_due ? now_ns : 0);
		}
		if (!trace->options->last_calls)
			read_rings(trace);
		if (trace->options->traces_heap)
			translated_heap_read(&trace->heap);
		if (!trace->has_saved && trigger_has_fired(&header->tracing.flight)) {
			err = save_at_trigger(trace);
		} else if (now_ns - flushed_ns >= FLUSH_INTERVAL_NS) {
			flushed_ns = now_ns;
			err = flush(trace);
		}
		futex_wait(&header->doorbell, doorbell, NAP_NS);
	}
	return err;
}

static struct error *run(struct translated_trace *trace, struct child *child,
			 struct output *published)
{
	struct wire_header *header = trace->header;
	describe_trace_method(trace->rec, trace->options);
	// Flush now, so that a full disk shows before the program has done anything.
	struct error *err = writer_flush(trace->writer);
	if (err)
		return err;
	trace->clock = trace->heap.clock = tick_clock_start();
	trace->threads.start_ns = clock_now_ns() - tick_clock_now_ns(trace->clock);
	trace->command_pid = child->pid;
	trigger_arm(&header->tracing.flight, trace->options, trace->clock);
	describe_start(trace->rec);
	err = child_start(child);
	// Only the translator finds out whether the program can run, and then it numbers a
	// function.
	while (!err && !header->tracing.function_count && !child_wait_for(child, NS_PER_MS))
		translated_functions_answer(&trace->functions);
	if (!err && header->start_error)
		err = translator_explain_refusal(header, child, "sample it with `sear record`");
	if (!err && published)
		err = output_publish(published, true);
	if (!err)
		err = follow(trace, child);
	trace->end_ns = child->end_ns;
	header->is_ending = true;
	if (trace->options->last_calls)
		flight_stop(&header->tracing.flight, trace_ordered_ticks());
	translated_functions_answer(&trace->functions);
	translated_threads_finish(&trace->threads);
	header->reader = 0;
	if (trace->options->traces_heap)
		translated_heap_finish(&trace->heap, child);
	describe_progress(trace);
	describe_trigger(trace);
	translator_describe_end(header, trace->rec);
	describe_survivors(trace->rec, child, trace->threads.survivors);
	describe_exit(trace->rec, child);
	return err ? err : writer_flush(trace->writer);
}

static void choose_tools(struct wire_header *header, const struct tracer_options *options)
{
	header->contexts = WIRE_NO_CONTEXTS;
	header->keeps_vdso = true;
	header->tracing.is_on = true;
	header->heap.is_on = options->traces_heap;
	header->heap.skips_calls = options->skips_calls;
	header->tracing.main_thread_only = options->main_thread_only;
	header->tracing.asks_of_functions = function_filter_is_set(&options->filter);
	header->tracing.flight.ring_size =
		options->last_calls ? flight_ring_size(options->last_calls) : 0;
}

struct error *trace_translated_program(const struct tracer_options *options,
				       const struct launch *launch, struct recording *rec,
				       struct output *out, bool publish, struct child **child)
{
	AUTO(translator_launch_release) struct translator_launch how = { 0 };
	struct wire_header *header;
	struct error *err = translator_prepare(&how, &header);
	if (err)
		return err;
	choose_tools(header, options);
	AUTO(writer_drop)
	struct writer *writer =
		options->traces_heap ? writer_new_packed(rec, out) : writer_new(rec, out);
	struct translated_trace trace = {
		options,
		rec,
		writer,
		header,
		.threads = { header, rec, writer, 0, sizeof(struct thread_state), finish_thread,
			     &trace },
		.functions = { { header, code_files_init(rec) }, &options->filter },
		.calls = { rec, writer, translated_function_location, &trace.functions },
	};
	trace.heap = (struct translated_heap){ options, &trace.functions.modules, &trace.threads,
					       heap_log_init(rec, writer) };
	trace.heap.log.packer->keeps_addresses = options->keeps_addresses;
	trace.heap.log.keeps_exact_times = options->keeps_addresses || !options->skips_calls;
	trace.functions.prepare_module = options->traces_heap ? translated_heap_list_entries : NULL;
	trace.functions.context = &trace.heap;
	struct launch translated = *launch;
	translated.run_instead = translator_exec;
	translated.context = &how;
	err = child_prepare(&translated, child);
	if (!err)
		err = run(&trace, *child, publish ? out : NULL);
	segment_detach(header);
	translated_heap_release(&trace.heap);
	call_tree_release(&trace.calls);
	translated_functions_finish(&trace.functions);
	return err ? err : writer_finish(writer);
}
