#include "workflow/roofline.h"

#include <inttypes.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "base/text.h"
#include "collect/count/cache_geometry.h"
#include "collect/loops/joining.h"
#include "collect/loops/plugin_file.h"
#include "collect/loops/twins.h"
#include "pmu/machine.h"
#include "process/rerun.h"
#include "process/signals.h"
#include "roofs/roofs.h"
#include "workflow/self_test.h"
#include "workflow/translated_loops.h"

const char *const loop_engine_names[LOOPS_BY_EITHER] = { "plugin", "translator" };

struct pass {
	int status;
	uint64_t cpu_ns;
};

struct passes {
	const struct roofline_options *options;
	struct launch launch;
	struct plugin_file *shared;
	struct rerun streams;
	struct recording_file *timed;
	struct pass timing, counting;
	struct translated_pass translated;
	struct counted_loops counted;
};

static void passes_release(struct passes *passes)
{
	plugin_file_free(passes->shared);
	rerun_release(&passes->streams);
	recording_file_free(passes->timed);
	counted_loops_release(&passes->counted);
	free(passes->translated.clocked_function);
}

static uint64_t cpu_ns_of_children(void)
{
	struct rusage usage = { 0 };
	getrusage(RUSAGE_CHILDREN, &usage);
	return usage_cpu_ns(&usage);
}

static bool has_pmu(void)
{
	AUTO(machine_release) struct machine machine = { 0 };
	machine_read("", &machine);
	return machine.pmu_count;
}

// The timing pass. Its samples go to the partial file, so that they are kept if the run does not
// finish.
static struct error *measure_time(struct passes *passes, struct recording *rec,
				  struct partial_file *partial)
{
	struct sampler_options sampler = passes->options->sampler;
	sampler.snapshot = has_pmu();
	AUTO(output_drop) struct output *samples = partial_file_rewrite(partial);
	AUTO(child_drop) struct child *child = NULL;
	struct error *err = samples ? NULL : output_to_memory("the timing pass", &samples);
	if (!err)
		err = rerun_begin_first(&passes->streams);
	if (!err)
		err = sample_command(&sampler, &passes->launch, &child, rec, samples, false);
	if (child && child->started && !child->ended)
		child_wait(child);
	rerun_end(&passes->streams);
	partial->holds_results = child && child->started && !child->exec_failed;
	if (child && (!err || child->exec_failed))
		passes->timing = (struct pass){ child->status, usage_cpu_ns(&child->usage) };
	if (!err)
		err = output_flush(samples)
			      ?: recording_file_open_fd(samples->fd, samples->path, &passes->timed);
	if (!err && child)
		recording_set_number(passes->timed->rec, FACT_PEAK_MEMORY,
				     child->usage.ru_maxrss * 1024);
	return err;
}

static struct error *count_with_translator(struct passes *passes, struct counted_loops *out)
{
	struct error *err = count_loops_by_translator(&passes->launch, &passes->translated, out);
	passes->counting.status = passes->translated.status;
	return err;
}

// The plugin's counts are whole even if the translator gives up. Says whether the program has run.
static bool model_plugin_pass(struct passes *passes)
{
	AUTO(counted_loops_release) struct counted_loops of_machine = { 0 };
	AUTO(error_drop) struct error *err = count_with_translator(passes, &of_machine);
	if (err) {
		recording_add_note(passes->timed->rec, "No cache model ran: %s.", err->message);
		passes->translated.model.of_traffic = false;
	}
	if (!passes->translated.has_run)
		return false;
	plugin_file_read(passes->shared, &passes->counted);
	twins_add_model(&of_machine, &passes->counted);
	return true;
}

static struct error *count_with_plugin(struct passes *passes)
{
	struct error *err = plugin_file_start_counting(passes->shared);
	if (err || (passes->translated.model.of_traffic && model_plugin_pass(passes)))
		return err;
	AUTO(child_drop) struct child *child = NULL;
	err = child_prepare(&passes->launch, &child) ?: child_start(child);
	if (err)
		return err;
	child_wait(child);
	passes->counting.status = child->status;
	plugin_file_read(passes->shared, &passes->counted);
	return NULL;
}

static struct error *choose_engine(const struct passes *passes, enum loop_engine *engine)
{
	struct loops_header header = plugin_file_header(passes->shared);
	if (header.saw_other_version)
		recording_add_note(passes->timed->rec,
				   "Part of the program was built with the plugin of another sear, "
				   "whose counters this one cannot use. Build it again.");
	*engine = passes->options->engine;
	if (*engine == LOOPS_BY_EITHER)
		*engine = header.saw_plugin || translator_obstacle() ? LOOPS_BY_PLUGIN
								     : LOOPS_BY_TRANSLATOR;
	if (*engine == LOOPS_BY_TRANSLATOR || header.saw_plugin)
		return NULL;
	if (translator_obstacle())
		return error_advise(error_new("the program has no counters from the plugin, and %s",
					      translator_obstacle()),
				    "build it with `sear cc`");
	return error_advise(error_new("the program has no counters from the plugin"),
			    "build it with `sear cc`, or leave out --engine plugin");
}

static void note_status(struct recording *rec, const struct passes *passes)
{
	AUTO_FREE char *words = rerun_last_words(&passes->streams);
	if (passes->counting.status != passes->timing.status)
		recording_add_note(
			rec,
			"The two passes did different work: the timing pass ended with "
			"status %d, and the counting pass with %d%s%s%s. Rates may be wrong.",
			passes->timing.status, passes->counting.status,
			*words ? " after saying \"" : "", words, *words ? "\"" : "");
	else if (passes->timing.status)
		recording_add_note(rec,
				   "The program ended with status %d in both passes. Times and "
				   "counts reach up to there.",
				   passes->timing.status);
}

static bool are_alike(uint64_t first_ns, uint64_t second_ns)
{
	return MAX(first_ns, second_ns) - MIN(first_ns, second_ns) < first_ns / 25 + 40 * NS_PER_MS;
}

// The cache model takes time, so a program that does the same work cannot be done as soon.
static bool ends_by_timer(const struct passes *passes)
{
	const struct translated_pass *translated = &passes->translated;
	uint64_t timing_ns = passes->timing.cpu_ns, counting_ns = passes->counting.cpu_ns;
	return translated->has_timer && timing_ns > 150 * NS_PER_MS &&
	       translated->model_ns > counting_ns / 20 && counting_ns < timing_ns * 3 / 2 &&
	       (are_alike(timing_ns, counting_ns) ||
		are_alike(recording_number(passes->timed->rec, FACT_WALL_NS), translated->wall_ns));
}

PRINTF_LIKE(2) static void withhold_rates(struct recording *rec, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	AUTO_FREE char *cause = string_vformat(format, arguments);
	va_end(arguments);
	recording_set_number(rec, FACT_UNEQUAL_PASSES, true);
	recording_add_note(
		rec,
		"Rates are withheld, as the two passes did different work: %s. Give the program a fixed amount of work.",
		cause);
}

// Counting never makes a program much faster, and makes it slower only within bounds.
static void note_effort(struct recording *rec, const struct passes *passes, enum loop_engine engine)
{
	const struct translated_pass *translated = &passes->translated;
	uint64_t timing_ms = passes->timing.cpu_ns / NS_PER_MS;
	uint64_t counting_ms = passes->counting.cpu_ns / NS_PER_MS;
	uint64_t most_ms = translated->model.of_traffic ? 50 * timing_ms + 2000
			   : engine == LOOPS_BY_PLUGIN	? 3 * timing_ms + 100
							: 10 * timing_ms + 1000;
	if (translated->clocked_function)
		withhold_rates(rec, "a loop in %s ends by the clock", translated->clocked_function);
	else if (ends_by_timer(passes))
		withhold_rates(rec,
			       "a timer ended both after the same time, though counting is slower");
	else if (counting_ms + 30 < timing_ms * 6 / 10)
		withhold_rates(rec,
			       "timing took %" PRIu64 " ms of CPU time, and counting only %" PRIu64
			       " ms",
			       timing_ms, counting_ms);
	else if (counting_ms > most_ms)
		recording_add_note(
			rec,
			"The two passes may have done different work: timing took %" PRIu64
			" ms of CPU time, and counting %" PRIu64
			" ms. Rates hold only if the program does the same in each run.",
			timing_ms, counting_ms);
}

static void choose_model(struct passes *passes, enum loop_engine engine)
{
	const struct recording *rec = passes->timed->rec;
	// The accesses of an emulator are not those of the plugin's loops in its guest.
	bool is_emulated = false;
	for (uint32_t id = 1; engine == LOOPS_BY_PLUGIN && id < rec->processes.count; id++)
		is_emulated |= text_starts_with(recording_text(rec, rec->processes.items[id].name),
						"qemu-");
	uint64_t wall_ns = recording_number(rec, FACT_WALL_NS) ?: 1;
	if (!passes->options->models_caches || is_emulated)
		return;
	if (engine == LOOPS_BY_PLUGIN && translator_obstacle())
		recording_add_note(passes->timed->rec, "The caches are not modelled: %s.",
				   translator_obstacle());
	else
		passes->translated.model =
			traffic_model((passes->timing.cpu_ns + wall_ns / 2) / wall_ns);
}

static struct error *count_work(struct passes *passes)
{
	struct recording *rec = passes->timed->rec;
	if (passes->streams.input.lost_input)
		return error_advise(
			error_new("there was no room to keep the input for the second pass"),
			"give it as a file, with < FILE");
	enum loop_engine engine;
	struct error *err = choose_engine(passes, &engine);
	if (err)
		return err;
	recording_add_fact(rec, FACT_ENGINE, loop_engine_names[engine]);
	passes->options->announce(
		engine == LOOPS_BY_PLUGIN
			? "pass 2 of 2: counting with the plugin; the output is not shown again"
			: "pass 2 of 2: counting with the translator; the output is not shown again");
	choose_model(passes, engine);
	uint64_t before_ns = cpu_ns_of_children();
	uint64_t own_before_ns = clock_read_ns(CLOCK_PROCESS_CPUTIME_ID);
	err = rerun_begin_second(&passes->streams);
	if (!err && engine == LOOPS_BY_PLUGIN)
		err = count_with_plugin(passes);
	else if (!err)
		err = count_with_translator(passes, &passes->counted);
	rerun_end(&passes->streams);
	if (err)
		return err;
	passes->counting.cpu_ns = cpu_ns_of_children() - before_ns;
	recording_set_number(rec, FACT_COUNTING_CPU_NS,
			     passes->counting.cpu_ns + clock_read_ns(CLOCK_PROCESS_CPUTIME_ID) -
				     own_before_ns);
	recording_set_number(rec, FACT_COUNTING_STATUS, passes->counting.status);
	AUTO_FREE char *caches = simulation_describe_caches(&passes->translated.model);
	if (passes->translated.model.of_traffic)
		recording_add_fact(rec, FACT_MODELLED_CACHES, caches);
	note_status(rec, passes);
	note_effort(rec, passes, engine);
	return NULL;
}

static void add_roofs(const struct roofline_options *options, struct recording *rec)
{
	static const char *const kinds[] = {
		[ROOF_DOUBLE] = "double", [ROOF_SINGLE] = "single", [ROOF_BANDWIDTH] = "bandwidth"
	};
	if (roofs_need_measuring() && signals_interrupted())
		return;
	if (roofs_need_measuring())
		options->announce("measuring the roofs of this machine, once");
	AUTO_ARRAY struct roofs roofs = { 0 };
	AUTO(error_drop) struct error *err = roofs_get(ROOFS_CACHED_OR_MEASURED, &roofs);
	if (err)
		recording_add_note(rec, "There are no roofs: %s.", err->message);
	array_for_each (roof, &roofs) {
		AUTO_FREE char *text =
			string_format("%s %s %u %u %" PRIu64 " %.0f", kinds[roof->kind], roof->name,
				      roof->vector_bits, roof->threads, roof->capacity, roof->rate);
		recording_add_fact(rec, FACT_ROOF, text);
		if (roof->disturbed)
			recording_add_note(rec,
					   "Other work ran while the roofs were measured, so some "
					   "may be too low. `sear roofs --measure` measures "
					   "them again.");
	}
}

struct error *collect_roofline(const void *context, struct collector_run *run)
{
	const struct roofline_options *options = context;
	AUTO(passes_release)
	struct passes passes = { options, *run->launch, .timing.status = STATUS_OWN_FAILURE };
	struct error *err = plugin_file_new(&passes.shared);
	if (err)
		return err;
	passes.launch.variables = (char *[]){ passes.shared->variable, NULL };
	options->announce("pass 1 of 2: timing; the program runs twice");
	partial_file_open(&run->partial, run->out);
	err = measure_time(&passes, run->rec, &run->partial);
	run->status = passes.timing.status;
	if (err)
		return err;

	struct recording *rec = passes.timed->rec;
	recording_add_fact(rec, FACT_KIND, "roofline");
	AUTO(error_drop)
	struct error *failure = signals_interrupted() ? NULL : count_work(&passes);
	if (failure)
		recording_add_note(rec, "Nothing was counted: %s%s%s.", failure->message,
				   failure->advice ? "; " : "", failure->advice ?: "");
	else if (signals_interrupted())
		recording_add_note(
			rec, "The run was interrupted, so its counts are missing or too low.");
	if (failure || signals_interrupted() || passes.counting.status != passes.timing.status)
		recording_set_number(rec, FACT_INCOMPLETE, 1);
	if (!run->status)
		run->status = failure ? STATUS_OWN_FAILURE : passes.counting.status;
	add_roofs(options, rec);
	return write_roofline(passes.timed, &passes.counted, run->out);
}
