#include "collect/trace/tracer.h"

#include "base/clock.h"
#include "collect/common/run_facts.h"
#include "collect/trace/events.h"
#include "collect/trace/lifetimes.h"
#include "collect/trace/method.h"
#include "collect/trace/preflight.h"
#include "collect/trace/preload.h"
#include "collect/trace/requests.h"
#include "symbols/symbolize.h"

#define NAP_NS (2 * NS_PER_MS)
#define NAP_FOR_EACH_RING_NS 10000
#define TEND_INTERVAL_NS (20 * NS_PER_MS)

// These facts are written with every flush, so that an unfinished recording also says what was lost
// or inferred.
static void describe_progress(struct session *session, uint64_t now_ns)
{
	struct recording *rec = session->rec;
	const struct trace_control *control = session->memory->control;
	struct tick_clock clock = session->clock;
	recording_set_number(rec, FACT_WALL_NS, now_ns);
	describe_call_cost(rec, clock, control->sled_cost ?: control->hook_cost);
	recording_set_number(rec, FACT_WAITED_NS, tick_clock_span_ns(clock, control->waited_ticks));
	recording_set_number(rec, FACT_LOST,
			     control->dropped_events + control->events_without_ring +
				     session->unfilled_events);
	recording_set_number(rec, FACT_DROPPED_EVENTS, control->dropped_events);
	recording_set_number(rec, FACT_EVENTS_WITHOUT_RING, control->events_without_ring);
	recording_set_number(rec, FACT_INFERRED_ENDS, session->calls.inferred_ends);
	recording_set_number(rec, FACT_SKIPPED_HOOKS, session->calls.skipped_hooks);
	recording_set_number(rec, FACT_STRAY_EXITS, session->stray_exits);
	recording_set_number(rec, FACT_UNSURE_SWITCHES, session->unsure_switches);
	recording_set_number(rec, FACT_ALLOCATIONS, session->heap.allocations);
	if (session->options->traces_heap)
		heap_log_describe(&session->heap);
	recording_set_number(rec, FACT_INSTRUMENTED_FUNCTIONS,
			     session->code.instrumented_functions);
	recording_set_number(rec, FACT_TRACED_FUNCTIONS, session->code.kept_functions);
}

static void note_never_entered(struct session *session)
{
	AUTO_FREE char *path = find_program(session->command);
	const char *reason = path ? find_obstacle(path).reason : NULL;
	AUTO_FREE char *note =
		reason ? string_format("%s is not traced: it %s.", session->command, reason)
		       : string_copy(
				 "The tracer never got into the program. It needs a dynamically "
				 "linked program, the GNU C library, and /proc.");
	code_note_unseen(&session->code, note);
}

static void note_failures(struct session *session)
{
	struct recording *rec = session->rec;
	const struct trace_control *control = session->memory->control;
	if (rec->processes.count == 1)
		note_never_entered(session);
	else if (!session->code.instrumented_functions && !session->options->traces_heap)
		recording_add_note(
			rec,
			"The run met no instrumented code. " TRANSLATOR_ADVICE INSTRUMENTING_FLAGS);
	if (control->unpatched_sleds)
		recording_add_note(
			rec, "%lu sleds could not be patched, so calls are missing: %s.",
			control->unpatched_sleds,
			control->protect_error
				? "this system forbids changing code; use -finstrument-functions"
				: "they have an unknown form, or memory ran out");
	if (control->unpatched_allocators)
		code_note_unseen(
			&session->code,
			"An allocator's code could not be patched, so blocks may be missing or "
			"show as leaked. This system may forbid changing code.");
	if (control->misses_bindings)
		recording_add_note(
			rec,
			"Libraries that were opened with RTLD_DEEPBIND or dlmopen() could not be followed "
			"on this system. Their calls and allocations may be missing, and blocks that they "
			"released may show as leaked.");
#if !defined(__riscv) // RISC-V has no sleds, and hooks find their library by themselves
	if (control->misses_libraries)
		recording_add_note(rec,
				   "Sleds in libraries that were loaded later were not patched.");
#endif
}

static void describe_trigger(struct session *session)
{
	const struct flight_control *flight = &session->memory->control->flight;
	AUTO(trigger_search_release)
	struct trigger_search search = { session->options->filter.trigger };
	if (search.name && !flight->longest_ticks)
		code_search_trigger(&session->code, &search);
	trigger_describe(session->rec, flight, session->clock, &search);
}

static struct error *flush(struct session *session, uint64_t now_ns)
{
	lifetimes_read_names(session, 0, 0);
	array_for_each (thread, &session->threads)
		if (*thread)
			call_log_flush(&(*thread)->shadow.log);
	describe_progress(session, now_ns);
	return writer_flush(session->writer);
}

static void read_rings(struct session *session, uint64_t now_ns)
{
	events_read_process(session, 0);
	// The blocks of a process must leave the heap before later ones of another come.
	if (session->heap.waiting.count && session->live_processes.count > 1)
		lifetimes_tend_processes(session);
	heap_log_write_until(&session->heap, now_ns);
}

static struct error *save_at_trigger(struct session *session, uint64_t now_ns)
{
	lifetimes_tend_threads(session);
	array_for_each (thread, &session->threads)
		if (*thread)
			lifetimes_close_calls(session, *thread, now_ns);
	describe_trigger(session);
	struct error *err = flush(session, now_ns);
	if (!err)
		session->options->announce_trigger(session->rec);
	return err;
}

static struct error *follow(struct session *session, struct child *child)
{
	uint64_t read_ns = 0;
	uint64_t tended_ns = 0;
	uint64_t flushed_ns = 0;
	bool has_saved = false;
	struct error *err = NULL;
	while (!err && !child_poll(child)) {
		uint32_t work = shared_memory_wait(session->memory, NAP_NS);
		requests_answer(session);
		uint64_t now_ns = tick_clock_now_ns(session->clock);
		// Reading every ring after each thread's requests would take time quadratic in the
		// number of threads. So unless a runtime asks for it, the rings are read less often
		// the more there are.
		uint64_t read_interval_ns = session->threads.count * NAP_FOR_EACH_RING_NS;
		if (work & TRACE_WORK_EVENTS || now_ns - read_ns >= read_interval_ns) {
			read_ns = now_ns;
			read_rings(session, now_ns);
		}
		if (now_ns - tended_ns >= TEND_INTERVAL_NS + 2 * read_interval_ns) {
			tended_ns = now_ns;
			lifetimes_tend_processes(session);
			lifetimes_tend_threads(session);
			requests_tend(session);
		}
		if (!has_saved && trigger_has_fired(&session->memory->control->flight)) {
			has_saved = true;
			err = save_at_trigger(session, tick_clock_now_ns(session->clock));
		} else if (now_ns - flushed_ns >= FLUSH_INTERVAL_NS) {
			flushed_ns = now_ns;
			err = flush(session, now_ns);
		}
	}
	return err;
}

static struct error *run(struct session *session, struct child *child, struct output *published)
{
	describe_trace_method(session->rec, session->options);
	// Flush now, so that a full disk shows before the program has done anything.
	struct error *err = writer_flush(session->writer);
	if (err)
		return err;
	session->clock = tick_clock_start();
	struct flight_control *flight = &session->memory->control->flight;
	trigger_arm(flight, session->options, session->clock);
	describe_start(session->rec);
	err = child_start(child);
	if (!err && published)
		err = output_publish(published, true);
	if (!err)
		err = follow(session, child);
	shared_memory_close(session->memory);
	if (session->options->last_calls)
		flight_stop(flight, trace_ordered_ticks());
	uint64_t end_ns = tick_clock_now_ns(session->clock);
	size_t survivors = lifetimes_end_all(session, child->pid, end_ns);
	heap_log_finish(&session->heap, child);
	describe_progress(session, end_ns);
	note_failures(session);
	describe_trigger(session);
	describe_survivors(session->rec, child, survivors);
	describe_exit(session->rec, child);
	return err ? err : writer_flush(session->writer);
}

struct error *trace_program(const struct tracer_options *options, const struct launch *launch,
			    struct recording *rec, struct output *out, bool publish,
			    struct child **child)
{
	AUTO(shared_memory_drop) struct shared_memory *memory = NULL;
	struct error *err = shared_memory_new(
		options->last_calls ? flight_ring_size(options->last_calls) : 0, &memory);
	if (err)
		return err;
	memory->control->drops_events = options->drops_events;
	memory->control->traces_mappings = options->traces_mappings;
	// Any thread may release a block, so with the heap all of them need a ring.
	memory->control->main_thread_only = options->main_thread_only && !options->traces_heap;
	AUTO(writer_drop)
	struct writer *writer =
		options->traces_heap ? writer_new_packed(rec, out) : writer_new(rec, out);
	struct session session = {
		options,
		rec,
		writer,
		memory,
		launch->command[0],
		.code = traced_code_init(rec, memory, &options->filter, options->traces_heap),
		.calls = { rec, writer, code_function_location, &session.code },
		.heap = heap_log_init(rec, writer),
	};
	session.heap.packer->keeps_addresses = session.heap.keeps_exact_times =
		options->keeps_addresses;
	AUTO(preload_release) struct preload preload;
	struct launch traced = *launch;
	err = preload_prepare(launch, options->traces_heap, memory->fd, &preload);
	traced.variables = preload.variables.items;
	session.preload_suits_i386 = preload.suits_i386;
	if (!err)
		err = child_prepare(&traced, child);
	if (!err)
		err = run(&session, *child, publish ? out : NULL);

	lifetimes_release(&session);
	heap_log_release(&session.heap);
	call_tree_release(&session.calls);
	AUTO_FREE struct binary **binaries = code_finish(&session.code);
	symbolize_collected_code(rec, binaries, NULL);
	return err ? err : writer_finish(writer);
}
