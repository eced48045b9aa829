#include "collect/trace/tracer.h"

#include <fcntl.h>

#include "base/clock.h"
#include "base/environment.h"
#include "collect/common/run_facts.h"
#include "collect/trace/events.h"
#include "collect/trace/lifetimes.h"
#include "collect/trace/questions.h"
#include "process/installed.h"
#include "symbols/naming.h"

#define NAP_NS (2 * NS_PER_MS)
#define TEND_INTERVAL_NS (20 * NS_PER_MS)

static const char *value_for_program(const struct launch *launch, const char *name)
{
	const char *value = environment_value(name);
	for (char *const *variable = launch->variables; variable && *variable; variable++)
		if (strncmp(*variable, name, strlen(name)) == 0 && (*variable)[strlen(name)] == '=')
			value = *variable + strlen(name) + 1;
	return value;
}

static void put_first(struct string_list *variables, const struct launch *launch, const char *name,
		      const char *value)
{
	const char *rest = value_for_program(launch, name);
	array_push(variables, string_format("%s=%s%s%s", name, value, rest ? ":" : "", rest ?: ""));
}

// *runtime_fd stays open if the loader must find the runtime through it.
static struct error *list_variables(const struct session *session, const struct launch *launch,
				    int *runtime_fd, struct string_list *out)
{
	AUTO_FREE char *runtime = NULL;
	struct error *err = installed_file_find(
		session->options->traces_heap ? "libsear-heap-tracer.so" : "libsear-tracer.so",
		&runtime);
	if (err)
		return err;
	// LD_PRELOAD has no way to quote these.
	if (strpbrk(runtime, " :$")) {
		*runtime_fd = open(runtime, O_RDONLY | O_CLOEXEC);
		free(runtime);
		runtime = string_format("/proc/%d/fd/%d", getpid(), *runtime_fd);
	}
	for (char *const *variable = launch->variables; variable && *variable; variable++)
		array_push(out, string_copy(*variable));
	put_first(out, launch, "LD_PRELOAD", runtime);
	// AddressSanitizer refuses to start behind another library.
	put_first(out, launch, "ASAN_OPTIONS", "verify_asan_link_order=0");
	array_push(out,
		   string_format(TRACE_VARIABLE "=/proc/%d/fd/%d", getpid(), session->memory->fd));
	array_push(out, NULL);
	return NULL;
}

static void describe_method(struct session *session)
{
	const struct tracer_options *options = session->options;
	struct recording *rec = session->rec;
	recording_add_fact(rec, "kind", "trace");
	recording_add_fact(rec, "metric", "nanoseconds");
	recording_set_number(rec, "heap_traced", options->traces_heap);
	recording_set_number(rec, "main_thread_only", options->main_thread_only);
	recording_set_number(rec, "min_duration_ns", options->min_duration_ns);
#if defined(__x86_64__)
	AUTO_BUFFER struct buffer sources = { 0 };
	if (!buffer_read_file(
		    &sources,
		    "/sys/devices/system/clocksource/clocksource0/available_clocksource") &&
	    !strstr(buffer_text(&sources), "tsc"))
		recording_add_note(
			rec, "The kernel does not trust this CPU's clock, so times may be wrong.");
#endif
}

// These go out with every flush, so that an unfinished recording is as honest as a whole one.
static void describe_progress(struct session *session, uint64_t now_ns)
{
	struct recording *rec = session->rec;
	const struct trace_control *control = session->memory->control;
	struct tick_clock clock = session->clock;
	uint64_t cost_ns = tick_clock_span_ns(clock, control->sled_cost ?: control->hook_cost);
	recording_set_number(rec, "wall_ns", now_ns);
	recording_set_number(rec, "call_cost_ns",
			     (cost_ns + TRACE_COST_CALLS / 2) / TRACE_COST_CALLS);
	recording_set_number(rec, "waited_ns", tick_clock_span_ns(clock, control->waited_ticks));
	recording_set_number(rec, "lost",
			     control->dropped_events + control->homeless_events +
				     session->unfilled_events);
	recording_set_number(rec, "dropped_events", control->dropped_events);
	recording_set_number(rec, "homeless_events", control->homeless_events);
	recording_set_number(rec, "inferred_ends", session->calls.inferred_ends);
	recording_set_number(rec, "stray_exits", session->stray_exits);
	recording_set_number(rec, "allocations", session->heap.allocations);
	recording_set_number(rec, "instrumented_functions", session->code.instrumented_functions);
	recording_set_number(rec, "traced_functions", session->code.kept_functions);
	recording_set_number(rec, "filter_digest", session->code.filter->digest);
}

static void note_failures(struct session *session)
{
	struct recording *rec = session->rec;
	const struct trace_control *control = session->memory->control;
	if (rec->processes.count == 1)
		recording_add_note(
			rec,
			"The tracer never got into the program. It needs a dynamically linked program, "
			"the GNU C library, and /proc.");
	else if (!session->code.instrumented_functions && !session->options->traces_heap)
		recording_add_note(rec, "The run met no instrumented code. " INSTRUMENTING_FLAGS);
	if (control->unpatched_sleds)
		recording_add_note(
			rec, "%lu sleds could not be patched, so calls are missing: %s.",
			control->unpatched_sleds,
			control->protect_error
				? "this system forbids changing code; use -finstrument-functions"
				: "they have an unknown form, or memory ran out");
#if !defined(__riscv) // it has no sleds, and hooks find their library by themselves
	if (control->misses_libraries)
		recording_add_note(rec,
				   "Sleds in libraries that were loaded later were not patched.");
#endif
}

static struct error *flush(struct session *session, uint64_t now_ns)
{
	lifetimes_read_names(session, 0);
	array_for_each (thread, &session->threads)
		if (*thread)
			call_log_flush(&(*thread)->nesting.log);
	describe_progress(session, now_ns);
	return writer_flush(session->writer);
}

static struct error *follow(struct session *session, struct child *child)
{
	uint64_t tended_ns = 0;
	uint64_t flushed_ns = 0;
	while (!child_poll(child)) {
		shared_memory_wait(session->memory, NAP_NS);
		questions_answer(session);
		uint64_t now_ns = tick_clock_now_ns(session->clock);
		events_read_process(session, 0);
		// The blocks of a process must leave the heap before later ones of another come.
		if (session->heap.waiting.count && session->live_processes.count > 1)
			lifetimes_tend_processes(session);
		heap_log_write_until(&session->heap, now_ns);
		if (now_ns - tended_ns >= TEND_INTERVAL_NS) {
			tended_ns = now_ns;
			lifetimes_tend_processes(session);
			lifetimes_tend_threads(session);
			questions_tend(session);
		}
		if (now_ns - flushed_ns >= FLUSH_INTERVAL_NS) {
			flushed_ns = now_ns;
			struct error *err = flush(session, now_ns);
			if (err)
				return err;
		}
	}
	return NULL;
}

static struct error *run(struct session *session, struct child *child, struct output *published)
{
	describe_method(session);
	// A full disk shows now, before the program has done anything.
	struct error *err = writer_flush(session->writer);
	if (err)
		return err;
	session->clock = tick_clock_start();
	describe_start(session->rec);
	err = child_start(child);
	if (!err && published)
		err = output_publish(published, true);
	if (!err)
		err = follow(session, child);
	shared_memory_close(session->memory);
	uint64_t end_ns = tick_clock_now_ns(session->clock);
	size_t survivors = lifetimes_end_all(session, child->pid, end_ns);
	heap_log_write_until(&session->heap, UINT64_MAX);
	describe_progress(session, end_ns);
	note_failures(session);
	describe_survivors(session->rec, child, survivors);
	describe_exit(session->rec, child);
	return err ? err : writer_flush(session->writer);
}

struct error *trace_program(const struct tracer_options *options, const struct launch *launch,
			    struct recording *rec, struct output *out, bool publish,
			    struct child **child)
{
	AUTO(shared_memory_drop) struct shared_memory *memory = NULL;
	struct error *err = shared_memory_new(&memory);
	if (err)
		return err;
	memory->control->drops_events = options->drops_events;
	// Any thread may release a block, so with the heap all of them need a ring.
	memory->control->main_thread_only = options->main_thread_only && !options->traces_heap;
	AUTO(writer_drop) struct writer *writer = writer_new(rec, out);
	struct session session = {
		options,
		rec,
		writer,
		memory,
		.code = { rec, memory, &options->filter, options->traces_heap },
		.calls = { &session.code, writer },
		.heap = { writer, { rec } },
	};
	AUTO(fd_close) int runtime_fd = -1;
	AUTO(string_list_release) struct string_list variables = { 0 };
	struct launch traced = *launch;
	err = list_variables(&session, launch, &runtime_fd, &variables);
	traced.variables = variables.items;
	if (!err)
		err = child_prepare(&traced, child);
	if (!err)
		err = run(&session, *child, publish ? out : NULL);

	lifetimes_release(&session);
	heap_log_release(&session.heap);
	call_tree_release(&session.calls);
	AUTO_FREE struct binary **binaries = code_finish(&session.code);
	name_collected_code(rec, binaries, NULL);
	return err ? err : writer_finish(writer);
}
