// Recordings of samples.
#include <inttypes.h>

#include "analysis/kinds/language_notes.h"
#include "analysis/profile/metrics.h"
#include "analysis/profile/ratios.h"
#include "analysis/profile/summary.h"
#include "base/clock.h"
#include "base/text.h"

enum { FEW_SAMPLES = 100 };

struct forwarding {
	cost_sink *sink;
	void *context;
};

static void forward_samples(void *context, const struct event_batch *batch)
{
	const struct forwarding *to = context;
	for (size_t i = 0; i < batch->count; i++)
		to->sink(to->context,
			 &(struct cost_event){ batch->columns[SAMPLE_TIME][i],
					       batch->columns[SAMPLE_THREAD][i],
					       batch->columns[SAMPLE_STACK][i],
					       batch->columns[SAMPLE_FIRST_METRIC][i] });
}

static struct error *scan(const struct recording_file *file, cost_sink *sink, void *context)
{
	return recording_file_scan(file, STREAM_SAMPLES, forward_samples,
				   &(struct forwarding){ sink, context });
}

static struct error *complete(struct profile *profile, const struct selection *selection)
{
	return metrics_load(profile, selection, STREAM_SAMPLES, 1);
}

static char *describe_method(const struct profile *profile)
{
	const struct recording *rec = profile->rec;
	struct buffer out = { 0 };
	if (profile->total != profile->unfiltered_total) {
		text_add_count(&out, profile->total);
		buffer_add_text(&out, " selected of ");
	}
	text_add_count(&out, profile->unfiltered_total);
	if (recording_fact(rec, FACT_IMPORTED)) {
		const char *event = recording_fact(rec, FACT_EVENT) ?: "";
		const char *unit = recording_fact(rec, FACT_UNIT) ?: "";
		buffer_format(&out, "%s%s", *unit ? " " : "", unit);
		if (*event && !text_equal(event, unit))
			buffer_format(&out, " of %s", event);
		if (recording_fact(rec, FACT_RATE_HZ))
			buffer_format(&out, " at %" PRIu64 " Hz",
				      recording_number(rec, FACT_RATE_HZ));
		return buffer_take_text(&out);
	}
	const char *leader = recording_fact(rec, FACT_EVENT) ?: "";
	if (recording_fact(rec, FACT_PERIOD) && !text_equal(leader, "cpu_clock")) {
		buffer_add_text(&out, ", one for each ");
		text_add_count(&out, recording_number(rec, FACT_PERIOD));
		buffer_format(&out, " %s", leader);
	} else {
		buffer_format(&out, " at %" PRIu64 " Hz of %s time",
			      recording_number(rec, FACT_RATE_HZ),
			      recording_number(rec, FACT_OFF_CPU) ? "each thread's wall" : "CPU");
	}
	if (recording_number(rec, FACT_OFF_CPU))
		buffer_format(&out, " (%s blocked, %s waiting for a CPU)",
			      percent_of(recording_number(rec, FACT_BLOCKED_SAMPLES),
					 profile->unfiltered_total)
				      .text,
			      percent_of(recording_number(rec, FACT_RUNNABLE_SAMPLES),
					 profile->unfiltered_total)
				      .text);
	else
		buffer_format(&out, ", %s",
			      recording_number(rec, FACT_KERNEL_SAMPLED) ? "kernel included"
									 : "user mode only");
	uint64_t stopped = recording_number(rec, FACT_STOPPED_SAMPLES);
	if (stopped) {
		buffer_format(&out, "; %s taken by stopping ",
			      percent_of(stopped, profile->unfiltered_total).text);
		summary_add_counted(&out, recording_number(rec, FACT_STOPPED_THREADS), "thread",
				    "threads");
	}
	return buffer_take_text(&out);
}

static char *describe_time(const struct profile *profile)
{
	const struct recording *rec = profile->rec;
	const char *unsampled = recording_number(rec, FACT_KERNEL_SAMPLED) ? "" : " (not sampled)";
	struct buffer out = { 0 };
	// The user and kernel times leave out children that nobody waited for, so they are shown
	// only if they come close to the total CPU time.
	uint64_t split_ns =
		recording_number(rec, FACT_USER_NS) + recording_number(rec, FACT_KERNEL_NS);
	if (recording_fact(rec, FACT_USER_NS) &&
	    recording_number(rec, FACT_CPU_NS) < split_ns + split_ns / 4 + 20 * NS_PER_MS) {
		summary_add_time(&out, recording_number(rec, FACT_USER_NS));
		buffer_add_text(&out, " user, ");
		summary_add_time(&out, recording_number(rec, FACT_KERNEL_NS));
		buffer_format(&out, " kernel%s", unsampled);
	} else if (recording_fact(rec, FACT_CPU_NS)) {
		summary_add_time(&out, recording_number(rec, FACT_CPU_NS));
		buffer_format(&out, " in user mode and kernel");
	}
	return out.count ? buffer_take_text(&out) : NULL;
}

static uint64_t sampled_total(const struct profile *profile)
{
	uint64_t total = profile->unfiltered_total;
	return total - MIN(recording_number(profile->rec, FACT_UNSAMPLED), total);
}

// The CPU time without samples, in periods, among the stacks that pass the filters.
static uint64_t unsampled_cost(const struct profile *profile)
{
	const struct recording *rec = profile->rec;
	uint64_t cost = 0;
	for (size_t i = recording_number(rec, FACT_UNSAMPLED) ? rec->stacks.count : 0; i--;) {
		const struct stack_node *node = &rec->stacks.items[i];
		if (node->parent == STACK_CUT_NO_CALLERS &&
		    recording_module_is(rec, rec->locations.items[node->location].module,
					UNSAMPLED_NAME))
			cost += profile->stack_costs[i];
	}
	return cost;
}

static char *describe_stacks(const struct profile *profile)
{
	if (recording_fact(profile->rec, FACT_IMPORTED) &&
	    !recording_fact(profile->rec, FACT_LOST) &&
	    profile->end_costs[STACK_COMPLETE] == profile->total)
		return string_copy("as imported; the file does not say whether they are whole");
	struct buffer out = { 0 };
	uint64_t lost = recording_number(profile->rec, FACT_LOST);
	uint64_t inferred = profile->end_costs[STACK_INFERRED];
	buffer_format(&out, "%s whole, ",
		      percent_of(profile->end_costs[STACK_COMPLETE], profile->total).text);
	if (inferred)
		buffer_format(&out, "%s inferred, ", percent_of(inferred, profile->total).text);
	uint64_t unsampled = unsampled_cost(profile);
	buffer_format(&out, "%s cut, ",
		      percent_of(profile_cut_cost(profile) - unsampled, profile->total).text);
	struct percent_text lost_share = percent_of(lost, lost + sampled_total(profile));
	// Lost samples are included in the share that was not sampled.
	if (unsampled)
		buffer_format(&out, "%s not sampled (%s lost)",
			      percent_of(unsampled, profile->total).text, lost_share.text);
	else
		buffer_format(&out, "%s lost", lost_share.text);
	return buffer_take_text(&out);
}

static char *describe_ratios(const struct profile *profile)
{
	struct buffer out = { 0 };
	struct ratios ratios = ratios_of(profile);
	const struct metric *metrics = profile->metrics.items;
	for (const struct ratio *ratio = ratios.items; ratio < ratios.items + ratios.count;
	     ratio++) {
		if (!metrics[ratio->whole].total)
			continue;
		buffer_add_text(&out, out.count ? "; " : "");
		ratio_add_text(ratio, metrics[ratio->part].total, metrics[ratio->whole].total,
			       &out);
		buffer_format(&out, " %s", ratio->phrase);
		// Which cache level the event counts differs from CPU to CPU.
		const char *cache =
			recording_fact_about(profile->rec, FACT_DESCRIPTION, "llc_misses");
		if (cache && text_equal(metrics[ratio->part].name, "llc_misses"))
			buffer_format(&out, " (%s)", cache);
	}
	return out.count ? buffer_take_text(&out) : NULL;
}

// Whether the samples were triggered by an event other than a clock, and so do not measure time.
static bool is_of_other_event(const struct recording *rec)
{
	return recording_fact(rec, FACT_PERIOD) && !recording_fact(rec, FACT_PERIOD_NS);
}

static bool is_of_ticks(const struct recording *rec)
{
	return text_equal(recording_fact(rec, FACT_STACK_MODE) ?: "", "ticks");
}

static void note_sample_count(const struct profile *profile, struct string_list *out)
{
	const struct recording *rec = profile->rec;
	uint64_t total = profile->unfiltered_total;
	uint64_t taken = recording_fact(rec, FACT_TAKEN_SAMPLES)
				 ? recording_number(rec, FACT_TAKEN_SAMPLES)
				 : total;
	uint64_t cpu_ns = recording_number(rec, FACT_CPU_NS);
	bool mostly_waited =
		cpu_ns && recording_number(rec, FACT_WALL_NS) > 10 * cpu_ns + 50 * NS_PER_MS;
	const char *remedy =
		mostly_waited ? "The program was mostly off the CPU, which --off-cpu would show."
			      : "Give the program more work, or raise the rate with --rate.";
	if (is_of_ticks(rec))
		remedy = mostly_waited ? "The program was mostly off the CPU."
				       : "Give the program more work.";
	if (recording_fact(rec, FACT_IMPORTED))
		remedy = "Profile a longer run.";
	if (is_of_other_event(rec))
		remedy = recording_number(rec, FACT_PERIOD) > 1 ? "A smaller --period gives more."
								: "";
	if (!total && is_of_other_event(rec))
		array_push(out, string_format("No samples: the event was too rare. %s", remedy));
	else if (!total)
		array_push(out, string_format("No samples: the run used too little CPU time. %s",
					      remedy));
	else if (!profile->total)
		array_push(out, string_copy("No sample passes the filters."));
	else if (taken && taken < FEW_SAMPLES)
		array_push(out, string_format("With so few samples, shares are rough. %s", remedy));

	uint64_t unsampled = recording_number(rec, FACT_UNSAMPLED);
	if (unsampled)
		array_push(
			out,
			string_format(
				"The samples cover %s of the CPU time, and the row " UNSAMPLED_NAME
				" has the rest.",
				percent_of(sampled_total(profile), total).text));

	// Some recordings have no [not sampled] row, so also compare the samples with the CPU time.
	// The kernel splits that into user and kernel time by its coarse tick, so only a wide gap
	// means anything.
	uint64_t expected_ns = recording_number(rec, FACT_USER_NS);
	if (recording_number(rec, FACT_KERNEL_SAMPLED))
		expected_ns += recording_number(rec, FACT_KERNEL_NS);
	uint64_t sampled_ns =
		(total + recording_number(rec, FACT_LOST)) * recording_number(rec, FACT_PERIOD_NS);
	if (total && sampled_ns && expected_ns > sampled_ns + sampled_ns / 4 + 50 * NS_PER_MS)
		array_push(
			out,
			string_format(
				"The samples cover only %s of the CPU time. Set-uid programs get "
				"none, nor do threads that end within one sampling period.",
				percent_of(sampled_ns, expected_ns).text));
}

static void note_loss(const struct profile *profile, struct string_list *out)
{
	const struct recording *rec = profile->rec;
	uint64_t lost = recording_number(rec, FACT_LOST);
	uint64_t lost_records = recording_number(rec, FACT_LOST_TASK_RECORDS);
	uint64_t throttles = recording_number(rec, FACT_THROTTLES);
	uint64_t thinned = recording_number(rec, FACT_THINNED_SAMPLES);
	bool is_imported = recording_fact(rec, FACT_IMPORTED);
	if (lost && is_imported)
		array_push(out, string_format("%" PRIu64 " samples were lost in recording.", lost));
	else if (lost && is_of_ticks(rec))
		array_push(out,
			   string_format("%" PRIu64
					 " samples were lost because sear did not answer in time.",
					 lost));
	else if (lost)
		array_push(out,
			   string_format("%" PRIu64
					 " samples were lost because sear fell behind. A lower "
					 "--rate or more locked memory (ulimit -l) helps.",
					 lost));
	if (recording_number(rec, FACT_OVERFLOWED))
		array_push(out, string_format("The kernel had no room for %" PRIu64
					      " samples while the CPUs were crowded, so the ones "
					      "that followed count for them.",
					      recording_number(rec, FACT_OVERFLOWED)));
	if (lost_records)
		array_push(out, string_format("%" PRIu64
					      " records of new code and threads were lost, so some "
					      "names may be missing or wrong.",
					      lost_records));
	if (throttles)
		array_push(out, string_format("The kernel paused sampling %" PRIu64
					      " times to limit its cost. "
					      "Choose a lower --rate.",
					      throttles));
	const char *mode = recording_fact(rec, FACT_STACK_MODE) ?: "";
	const char *cause = "To limit the slow-down, deep stacks were sampled less often";
	if (text_equal(mode, "ptrace"))
		cause = "Stops came less often than the rate";
	else if (!recording_number(rec, FACT_STOPPED_SAMPLES))
		cause = "Where stacks were deep or the CPUs crowded, sear read them less often";
	// A recording made with CPU-time timers ("ticks") has a note of its own that says this.
	if (!is_of_ticks(rec) && thinned > profile->unfiltered_total / 100)
		array_push(out,
			   string_format(
				   "%s: %s of the total is from samples that count up to %" PRIu64
				   " times.",
				   cause, percent_of(thinned, profile->unfiltered_total).text,
				   recording_number(rec, FACT_LARGEST_WEIGHT)));
}

static void note_stack_ends(const struct profile *profile, struct string_list *out)
{
	const char *mode = recording_fact(profile->rec, FACT_STACK_MODE);
	const char *window_reason = "cut where the kernel's copy ends";
	if (mode && text_equal(mode, "window") && !recording_fact(profile->rec, FACT_ATTACHED))
		window_reason = "cut where the kernel's copy ends; --stacks auto gets them whole";
	else if (mode && text_equal(mode, "auto"))
		window_reason =
			"cut where the kernel's copy ends, as their threads ran on before sear could read the rest; --stacks exact stops them";
	const char *reasons[STACK_END_COUNT] = {
		[STACK_INFERRED] =
			"inferred: they pass code without unwind data, by reading its instructions or else by its frame pointer, which can skip a caller",
		[STACK_CUT_WINDOW] = window_reason,
		[STACK_CUT_NO_UNWIND_DATA] = "cut at code without unwind data",
		[STACK_CUT_TOO_DEEP] = "cut at the limit of a million frames",
		[STACK_CUT_NO_CALLERS] =
			recording_number(profile->rec, FACT_OFF_CPU)
				? "unknown: those of time in the kernel, and of waits that ended before sear could look"
				: "without callers, which were not recorded",
	};
	if (text_equal(recording_fact(profile->rec, FACT_IMPORTED) ?: "", "perf.data")) {
		reasons[STACK_INFERRED] =
			"inferred from frame pointers or instructions, and may lack callers";
		reasons[STACK_CUT_WINDOW] = "cut where perf's copy of the stack ends";
		reasons[STACK_CUT_NO_UNWIND_DATA] =
			"cut at code without frame pointers or unwind data";
		reasons[STACK_CUT_TOO_DEEP] = "cut at perf's limit on depth";
	}
	uint64_t in_go = go_switch_cost(profile);
	if (in_go > profile->total / 100)
		array_push(
			out,
			string_format(
				"%s of the stacks are cut where Go moves to a system stack, as it does to collect garbage, grow a stack or call C.",
				percent_of(in_go, profile->total).text));
	for (size_t end = 0; end < STACK_END_COUNT; end++) {
		uint64_t cost = profile->end_costs[end] -
				(end == STACK_CUT_NO_CALLERS ? unsampled_cost(profile) : 0) -
				(end == STACK_CUT_NO_UNWIND_DATA ? in_go : 0);
		if (reasons[end] && cost > profile->total / 100)
			array_push(out, string_format("%s of the stacks are %s.",
						      percent_of(cost, profile->total).text,
						      reasons[end]));
	}
}

static void add_notes(const struct profile *profile, struct string_list *out)
{
	note_sample_count(profile, out);
	note_loss(profile, out);
	note_stack_ends(profile, out);
	note_interpreter(profile, out);
	if (recording_fact(profile->rec, FACT_PERIOD) && profile->metrics.count > 1)
		array_push(
			out,
			string_copy(
				"A sample gets all that was counted since the one before, so functions that take turns faster than that share their counts."));
}

static void describe(const struct profile *profile, struct summary *out)
{
	summary_add(out, "CPU", describe_time(profile));
	summary_add(out, "Samples", describe_method(profile));
	summary_add(out, "Counters", describe_ratios(profile));
	summary_add(out, "Stacks", profile->total ? describe_stacks(profile) : NULL);
}

const struct kind sample_kind = {
	.name = "sample",
	.title = "Samples",
	.unit = "sample",
	.units = "samples",
	.has_stacks = true,
	.has_time = true,
	.is_only_samples = true,
	.scan = scan,
	.complete = complete,
	.describe = describe,
	.add_notes = add_notes,
};
