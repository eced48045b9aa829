#include "collect/count/counter.h"

#include <inttypes.h>
#include <math.h>

#include "collect/count/checkpoints.h"
#include "collect/count/follower.h"
#include "collect/count/simulated.h"
#include "collect/translator/launch.h"
#include "collect/translator/segment.h"

const char *const cpu_profile_names[CPU_PROFILE_COUNT] = { "native", WIRE_CPU_NAMES };
const char *const context_mode_names[CONTEXT_MODE_COUNT] = { "auto", "function", "instruction",
							     "none" };

_Static_assert((int)CPU_OLD == WIRE_CPU_OLD && (int)CPU_NEW == WIRE_CPU_NEW,
	       "both are in one order");
_Static_assert((int)CONTEXTS_INSTRUCTION == WIRE_BY_INSTRUCTION &&
		       (int)CONTEXTS_NONE == WIRE_NO_CONTEXTS,
	       "so are these");

static void describe_method(struct run *run)
{
	const struct counter_options *options = run->options;
	struct recording *rec = run->rec;
	recording_add_fact(rec, FACT_KIND, "count");
	recording_add_fact(rec, FACT_METRIC, "instructions");
	recording_add_fact(rec, FACT_METRIC, "iterations");
	simulated_describe(run);
	recording_add_fact(rec, FACT_ENGINE, "translator");
	recording_add_fact(rec, FACT_CPU_PROFILE, cpu_profile_names[options->cpu]);
	recording_set_number(rec, FACT_HERMETIC, options->hermetic);
	recording_add_fact(
		rec, FACT_CONTEXTS,
		context_mode_names[options->contexts == CONTEXTS_AUTO ? CONTEXTS_FUNCTION
								      : options->contexts]);
	if (options->region)
		recording_add_fact(rec, FACT_REGION, options->region);
	run->header->cpu = options->cpu;
	run->header->hermetic = options->hermetic;
	run->header->counts_idle_lanes = options->counts_idle_lanes;
	run->header->inlines_calls = options->inlines_calls;
	run->header->contexts = options->contexts;
	run->header->has_region = options->region;
	snprintf(run->header->region, WIRE_TEXT_SIZE, "%s", options->region ?: "");
}

static void describe_limits(struct run *run)
{
	struct recording *rec = run->rec;
	if (run->options->region && !run->entered_region)
		describe_gap(
			run->rec,
			"no function or marked region named '%s' was entered. Check the name, and that the function has a symbol and is not inlined",
			run->options->region);
	if (run->unmatched_returns)
		recording_add_note(
			rec,
			"%" PRIu64
			" returns matched no call, so some callers, totals and regions may be wrong. Self costs are exact.",
			run->unmatched_returns);
	uint64_t error =
		MIN(run->shared_out, (uint64_t)ceil(STANDARD_ERRORS * sqrt(run->variance)));
	if (run->variance > 0)
		recording_set_number(rec, FACT_TREE_ERROR, error);
	if (run->in_other_calls > MAX(error, run->total / 2000)) {
		recording_add_note(
			rec,
			"In trees and flame graphs, " OTHER_CALLS_NAME
			" stands for contexts too small or too deep to keep (%.1f%% in all).",
			100.0 * (double)run->in_other_calls / (double)run->total);
	}
}

static void describe_end(struct run *run, const struct child *child)
{
	struct recording *rec = run->rec;
	translator_describe_end(run->header, rec);
	if (run->header->drew_random)
		recording_set_number(rec, FACT_DREW_RANDOM, true);
	if (run->header->read_clocks)
		recording_set_number(rec, FACT_READ_CLOCKS, true);
	describe_survivors(rec, child, run->survivors);
	describe_limits(run);
	for (size_t name = 1; name < run->region_instructions.count; name++) {
		AUTO_FREE char *text =
			string_format("%" PRIu64 " %s", run->region_instructions.items[name],
				      intern_get(&run->region_names, name).bytes);
		recording_add_fact(rec, FACT_MARKED_REGION, text);
	}
	if (run->cut_simulations)
		recording_add_note(
			rec,
			"%u %s cut off while running. The modelled events lack the end of such a "
			"thread: up to 4,000 blocks plus about 0.4%% of its run.",
			run->cut_simulations,
			run->cut_simulations == 1 ? "thread was" : "threads were");
	if (run->options->simulation.of_traffic)
		recording_set_number(rec, FACT_SIMULATION_NS, run->simulation_ns);
	recording_set_number(rec, FACT_BRANCHES, run->branches);
	describe_exit(rec, child);
}

static struct error *run_to_end(struct run *run, struct child *child, struct partial_file *partial)
{
	describe_method(run);
	describe_start(run->rec);
	run->start_ns = clock_now_ns();
	checkpoints_start(run, partial);
	struct follower *follower = NULL;
	// A full disk shows now, before the program has done anything.
	struct error *err = writer_flush(run->writer);
	if (!err)
		err = follower_start(run, &follower);
	if (err)
		return err;
	err = child_start(child);
	child_wait(child);
	uint64_t wall_ns = clock_now_ns() - run->start_ns;
	follower_stop(follower);
	recording_set_number(run->rec, FACT_WALL_NS, wall_ns);
	if (!err && run->header->start_error)
		err = translator_explain_refusal(
			run->header, child,
			run->header->cpu ? "choose another --cpu, or another program"
					 : "try " OTHER_ENGINE ", or sample it with `sear record`");
	if (!err)
		describe_end(run, child);
	return err;
}

struct error *count_program(const struct counter_options *options, const struct launch *launch,
			    struct recording *rec, struct output *out, struct partial_file *partial,
			    int *status)
{
	*status = STATUS_OWN_FAILURE;
	AUTO(translator_launch_release)
	struct translator_launch how = { .hermetic = options->hermetic,
					 .variables = launch->variables };
	struct run run;
	run_init(&run, options, rec);
	struct error *err = translator_prepare(&how, &run.header);
	if (err)
		return err;
	run.modules.header = run.header;
	struct launch translated = *launch;
	translated.run_instead = translator_exec;
	translated.context = &how;

	AUTO(child_drop) struct child *child = NULL;
	AUTO(writer_drop) struct writer *writer = run.writer = writer_new(rec, out);
	writer_hurry(writer);
	err = child_prepare(&translated, &child);
	if (!err)
		err = run_to_end(&run, child, partial);
	segment_detach(run.header);
	checkpoints_free(run.checkpoints);
	run_finish(&run);
	if (!err)
		err = writer_finish(writer);
	if (child && (child->exec_failed || (!err && !recording_number(rec, FACT_INCOMPLETE))))
		*status = child->status;
	return err;
}
