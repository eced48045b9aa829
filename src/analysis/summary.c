#include "analysis/summary.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/text.h"

enum { FEW_SAMPLES = 100 };

struct percent_text percent_of(uint64_t part, uint64_t whole)
{
	struct percent_text result;
	double percent = whole ? 100.0 * (double)part / (double)whole : 0;
	if (part && percent < 0.05)
		return (struct percent_text){ "<0.1%" };
	snprintf(result.text, sizeof(result.text), "%.1f%%",
		 part < whole && percent > 99.9 ? 99.9 : MIN(percent, 100));
	return result;
}

static void add_time(struct buffer *out, uint64_t ns)
{
	if (ns >= NS_PER_SECOND)
		buffer_format(out, "%.2f s", (double)ns / 1e9);
	else
		buffer_format(out, "%.*f ms", ns < 10 * NS_PER_MS, (double)ns / 1e6);
}

static void add_counted(struct buffer *out, uint64_t count, const char *one, const char *many)
{
	text_add_count(out, count);
	buffer_format(out, " %s", count == 1 ? one : many);
}

char *summary_command(const struct recording *rec)
{
	struct buffer out = { 0 };
	size_t position = 0;
	for (const char *argument; (argument = recording_next_fact(rec, "argument", &position));) {
		buffer_repeat(&out, ' ', out.count > 0);
		text_add_shell_word(&out, argument);
	}
	return buffer_take_text(&out);
}

static char *describe_run(const struct recording *rec)
{
	struct buffer out = { 0 };
	uint64_t signal_number = recording_number(rec, "exit_signal");
	if (rec->origins.count > 1)
		buffer_format(&out, "the sum of %zu runs, the longest ending",
			      rec->origins.count - 1);
	else if (signal_number)
		buffer_format(&out, "ended by signal %" PRIu64 " (%s)", signal_number,
			      strsignal((int)signal_number));
	else if (recording_fact(rec, "exit_status"))
		buffer_format(&out, "exit status %" PRIu64, recording_number(rec, "exit_status"));
	else
		buffer_add_text(&out, "still running");
	buffer_add_text(&out, " after ");
	add_time(&out, recording_number(rec, "wall_ns"));

	// An exec starts new rows, but no new thread or process.
	uint64_t execs = 0;
	for (size_t i = 1; i < rec->processes.count; i++)
		execs += rec->processes.items[i].pid ==
			 rec->processes.items[rec->processes.items[i].parent].pid;
	buffer_add_text(&out, ", ");
	add_counted(&out, rec->threads.count - 1 - MIN(execs, rec->threads.count - 1), "thread",
		    "threads");
	if (rec->processes.count - 1 - execs > 1) {
		buffer_add_text(&out, " in ");
		add_counted(&out, rec->processes.count - 1 - execs, "process", "processes");
	}
	return buffer_take_text(&out);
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
	buffer_format(&out, " at %" PRIu64 " Hz of CPU time, %s", recording_number(rec, "rate_hz"),
		      recording_number(rec, "kernel_sampled") ? "kernel included"
							      : "user mode only");
	uint64_t stopped = recording_number(rec, "stopped_samples");
	if (stopped) {
		buffer_format(&out, "; %s taken by stopping ",
			      percent_of(stopped, profile->unfiltered_total).text);
		add_counted(&out, recording_number(rec, "stopped_threads"), "thread", "threads");
	}
	return buffer_take_text(&out);
}

static char *describe_time(const struct profile *profile)
{
	const struct recording *rec = profile->rec;
	const char *unsampled = recording_number(rec, "kernel_sampled") ? "" : " (not sampled)";
	struct buffer out = { 0 };
	// The split leaves out children that nobody waited for.
	uint64_t split_ns = recording_number(rec, "user_ns") + recording_number(rec, "kernel_ns");
	if (recording_fact(rec, "user_ns") &&
	    recording_number(rec, "cpu_ns") < split_ns + split_ns / 4 + 20 * NS_PER_MS) {
		add_time(&out, recording_number(rec, "user_ns"));
		buffer_add_text(&out, " user, ");
		add_time(&out, recording_number(rec, "kernel_ns"));
		buffer_format(&out, " kernel%s", unsampled);
	} else if (recording_fact(rec, "cpu_ns")) {
		add_time(&out, recording_number(rec, "cpu_ns"));
		buffer_format(&out, " in user mode and kernel%s", unsampled);
	}
	return out.count ? buffer_take_text(&out) : NULL;
}

static char *describe_stacks(const struct profile *profile)
{
	struct buffer out = { 0 };
	uint64_t lost = recording_number(profile->rec, "lost");
	uint64_t inferred = profile->end_costs[STACK_INFERRED];
	buffer_format(&out, "%s whole, ",
		      percent_of(profile->end_costs[STACK_COMPLETE], profile->total).text);
	if (inferred)
		buffer_format(&out, "%s inferred, ", percent_of(inferred, profile->total).text);
	buffer_format(&out, "%s cut, %s lost",
		      percent_of(profile_cut_cost(profile), profile->total).text,
		      percent_of(lost, lost + profile->unfiltered_total).text);
	return buffer_take_text(&out);
}

static void note_sample_count(const struct profile *profile, struct string_list *out)
{
	const struct recording *rec = profile->rec;
	uint64_t total = profile->unfiltered_total;
	uint64_t cpu_ns = recording_number(rec, "cpu_ns");
	bool mostly_waited =
		cpu_ns && recording_number(rec, "wall_ns") > 10 * cpu_ns + 50 * NS_PER_MS;
	const char *remedy = mostly_waited
				     ? "The program mostly waited, and only CPU time is sampled."
				     : "Give the program more work, or raise the rate with --rate.";
	if (!total)
		array_push(out, string_format("No samples: the run used too little CPU time. %s",
					      remedy));
	else if (!profile->total)
		array_push(out, string_copy("No sample passes the filters."));
	else if (total < FEW_SAMPLES)
		array_push(out, string_format("With so few samples, shares are rough. %s", remedy));

	// Kernel and user time are told apart by a coarse tick, so only a wide gap means anything.
	uint64_t expected_ns = recording_number(rec, "user_ns");
	if (recording_number(rec, "kernel_sampled"))
		expected_ns += recording_number(rec, "kernel_ns");
	uint64_t sampled_ns =
		(total + recording_number(rec, "lost")) * recording_number(rec, "period_ns");
	if (total && expected_ns > sampled_ns + sampled_ns / 4 + 50 * NS_PER_MS)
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
	uint64_t lost = recording_number(rec, "lost");
	uint64_t lost_records = recording_number(rec, "lost_task_records");
	uint64_t throttles = recording_number(rec, "throttles");
	uint64_t thinned = recording_number(rec, "thinned_samples");
	if (lost)
		array_push(out,
			   string_format("%" PRIu64
					 " samples were lost because sear fell behind. A lower "
					 "--rate or more locked memory (ulimit -l) helps.",
					 lost));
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
	if (thinned)
		array_push(out,
			   string_format(
				   "To limit the slow-down, deep stacks were sampled less often: "
				   "%s of the total is from samples that count up to %" PRIu64
				   " times.",
				   percent_of(thinned, profile->unfiltered_total).text,
				   recording_number(rec, "largest_weight")));
}

static void note_stack_ends(const struct profile *profile, struct string_list *out)
{
	const char *mode = recording_fact(profile->rec, "stack_mode");
	const char *window_reason = "cut where the kernel's copy ends";
	if (mode && text_equal(mode, "window"))
		window_reason = "cut where the kernel's copy ends; --stacks auto gets them whole";
	else if (recording_number(profile->rec, "kernel_samples") &&
		 recording_number(profile->rec, "stopped_threads"))
		window_reason = "cut where the kernel's copy ends, as deep ones are in kernel mode";
	const char *reasons[STACK_END_COUNT] = {
		[STACK_INFERRED] =
			"inferred: they pass code without unwind data by its frame pointer, and may lack callers",
		[STACK_CUT_WINDOW] = window_reason,
		[STACK_CUT_NO_UNWIND_DATA] = "cut at code without unwind data",
		[STACK_CUT_TOO_DEEP] = "cut at the limit of a million frames",
	};
	for (size_t end = 0; end < STACK_END_COUNT; end++)
		if (reasons[end] && profile->end_costs[end] > profile->total / 100)
			array_push(out,
				   string_format(
					   "%s of the stacks are %s.",
					   percent_of(profile->end_costs[end], profile->total).text,
					   reasons[end]));
}

void summary_notes(const struct profile *profile, struct string_list *out)
{
	note_sample_count(profile, out);
	note_loss(profile, out);
	note_stack_ends(profile, out);
	size_t position = 0;
	for (const char *note; (note = recording_next_fact(profile->rec, "note", &position));)
		array_push(out, string_copy(note));
}

static char *describe_labels(const struct recording *rec)
{
	struct buffer out = { 0 };
	size_t position = 0;
	for (const char *label; (label = recording_next_fact(rec, "label", &position));)
		buffer_format(&out, "%s%s", out.count ? ", " : "", label);
	return out.count ? buffer_take_text(&out) : NULL;
}

// Owns `text`, which may be NULL.
static void add_line(struct summary *summary, const char *label, char *text)
{
	if (text)
		array_push(summary,
			   (struct summary_line){ label, text, text_equal(label, "Note") });
}

void summary_make(const struct profile *profile, struct summary *out)
{
	add_line(out, "Command", summary_command(profile->rec));
	add_line(out, "Labels", describe_labels(profile->rec));
	add_line(out, "Run", describe_run(profile->rec));
	add_line(out, "CPU", describe_time(profile));
	add_line(out, "Samples", describe_method(profile));
	add_line(out, "Stacks", profile->total ? describe_stacks(profile) : NULL);
	AUTO_ARRAY struct string_list notes = { 0 };
	summary_notes(profile, &notes);
	array_for_each (note, &notes)
		add_line(out, "Note", *note);
}

void summary_release(struct summary *summary)
{
	array_for_each (line, summary)
		free(line->text);
	free(summary->items);
}
