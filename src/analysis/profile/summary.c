#include "analysis/profile/summary.h"

#include <inttypes.h>
#include <math.h>

#include "analysis/profile/lean_advice.h"
#include "analysis/profile/missing_names.h"
#include "base/clock.h"
#include "base/text.h"
#include "recording/census.h"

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

struct percent_text bounded_percent_of(uint64_t part, uint64_t whole, bool is_bound)
{
	if (!is_bound || !whole)
		return percent_of(part, whole);
	struct percent_text result = { "≤100%" };
	unsigned __int128 tenths = ((unsigned __int128)part * 1000 + whole - 1) / whole;
	if (tenths < 1000)
		snprintf(result.text, sizeof(result.text), "≤%.1f%%", (double)tenths / 10);
	return result;
}

char *summary_tree_error(const struct profile *profile)
{
	enum { HUNDREDTHS_OF_PERCENT = 10000 };
	if (!profile->tree_error || !profile->unfiltered_total)
		return NULL;
	double share = (double)profile->tree_error / (double)profile->unfiltered_total;
	return string_format("estimated, each node to within %.2f%% of the total; %s",
			     ceil(share * HUNDREDTHS_OF_PERCENT) / 100,
			     profile->lacks_lines ? "with these filters, so is the table"
						  : "tables are exact");
}

bool summary_estimates_callers(const struct profile *profile, bool uses_tree)
{
	return profile->metric && profile->kind->is_exact &&
	       (!profile->own_costs || (uses_tree && !profile->lacks_callers));
}

#define DIVISION_CAVEAT \
	"How a function's events divide among the paths to it is estimated, to agree with the exact events of each call. What fits no path stands without callers."

const char *summary_callers_caveat(const struct profile *profile)
{
	if (profile->calls_have_metrics && recording_number(profile->rec, FACT_TREE_ERROR))
		return DIVISION_CAVEAT
			" This count's paths were sampled; with --contexts function it keeps the rare ones too.";
	if (profile->calls_have_metrics)
		return DIVISION_CAVEAT;
	return "This recording lacks the cost of calls in this metric. So a function that is reached along several paths stands without callers here, and their totals lack it.";
}

char *summary_estimate_note(const struct profile *profile, bool uses_tree)
{
	if (!(uses_tree ? profile->tree_error : profile_table_error(profile)))
		return NULL;
	struct buffer out = { 0 };
	buffer_add_text(&out, "These costs are estimated, each to within ");
	kind_add_amount(profile->kind, &out, profile->tree_error);
	buffer_add_text(&out, ". For exact ones, count with --contexts function.");
	return buffer_take_text(&out);
}

void summary_add_time(struct buffer *out, uint64_t ns)
{
	if (ns >= NS_PER_SECOND)
		buffer_format(out, "%.2f s", (double)ns / 1e9);
	else
		buffer_format(out, "%.*f ms", ns < 10 * NS_PER_MS, (double)ns / 1e6);
}

void summary_add_counted(struct buffer *out, uint64_t count, const char *one, const char *many)
{
	text_add_count(out, count);
	buffer_format(out, " %s", count == 1 ? one : many);
}

char *summary_command(const struct recording *rec)
{
	struct buffer out = { 0 };
	size_t position = 0;
	for (const char *argument;
	     (argument = recording_next_fact(rec, FACT_ARGUMENT, &position));) {
		buffer_repeat(&out, ' ', out.count > 0);
		text_add_shell_word(&out, argument);
	}
	return buffer_take_text(&out);
}

static char *describe_run(const struct recording *rec)
{
	if (recording_fact(rec, FACT_IMPORTED) && !recording_fact(rec, FACT_WALL_NS))
		return string_format("imported from %s", recording_fact(rec, FACT_IMPORTED));
	struct buffer out = { 0 };
	uint64_t signal_number = recording_number(rec, FACT_EXIT_SIGNAL);
	if (rec->origins.count > 1)
		buffer_format(&out, "the sum of %zu runs, the longest ending",
			      rec->origins.count - 1);
	else if (signal_number)
		buffer_format(&out, "ended by signal %" PRIu64 " (%s)", signal_number,
			      strsignal((int)signal_number));
	else if (recording_fact(rec, FACT_EXIT_STATUS))
		buffer_format(&out, "exit status %" PRIu64,
			      recording_number(rec, FACT_EXIT_STATUS));
	else if (recording_fact(rec, FACT_IMPORTED))
		buffer_format(&out, "imported from %s, ending", recording_fact(rec, FACT_IMPORTED));
	else if (recording_fact(rec, FACT_ATTACHED))
		buffer_format(&out, "attached%s, ending",
			      text_equal(recording_fact(rec, FACT_ATTACHED), "machine")
				      ? " to the whole machine"
				      : "");
	else
		buffer_add_text(&out, "still running");
	buffer_add_text(&out, " after ");
	summary_add_time(&out, recording_number(rec, FACT_WALL_NS));
	if (recording_number(rec, FACT_RUNS) > 1)
		buffer_add_text(&out, " in the last run");

	struct census census = recording_census(rec);
	if (!census.threads)
		return buffer_take_text(&out);
	buffer_add_text(&out, ", ");
	summary_add_counted(&out, census.threads, "thread", "threads");
	if (census.processes > 1 && !recording_number(rec, FACT_LACKS_PIDS)) {
		buffer_add_text(&out, " in ");
		summary_add_counted(&out, census.processes, "process", "processes");
	}
	// Without perf events, sear learns only of the threads that got a sample.
	if ((recording_fact(rec, FACT_STACK_MODE) && !recording_fact(rec, FACT_WINDOW_BYTES)) ||
	    text_equal(recording_fact(rec, FACT_IMPORTED) ?: "", "perf script text"))
		buffer_add_text(&out, " with samples");
	return buffer_take_text(&out);
}

void summary_notes(const struct profile *profile, struct string_list *out)
{
	if (profile->kind->add_notes)
		profile->kind->add_notes(profile, out);
	lean_advice_add_notes(profile, out);
	size_t position = 0;
	for (const char *note; (note = recording_next_fact(profile->rec, FACT_NOTE, &position));)
		if (!note_is_about_names(note))
			array_push(out, string_copy(note));
	char *names = missing_names_note(profile);
	if (names)
		array_push(out, names);
}

char *summary_hermetic_advice(const struct recording *one, const struct recording *other)
{
	bool random = recording_number(one, FACT_DREW_RANDOM) ||
		      recording_number(other, FACT_DREW_RANDOM);
	bool clocks = recording_number(one, FACT_READ_CLOCKS) ||
		      recording_number(other, FACT_READ_CLOCKS);
	if (!random && !clocks)
		return NULL;
	return string_format(
		"The program %s%s%s, so its count may vary from run to run. Count it with --hermetic to make those repeat.",
		random ? "drew random numbers" : "", random && clocks ? " and " : "",
		clocks ? "read clocks" : "");
}

const char *summary_tree_caveat(const struct profile *profile)
{
	if (profile->lacks_callers)
		return NO_STACKS_CAVEAT;
	if (profile->metric)
		return summary_callers_caveat(profile);
	if (!profile->totals_by_edges)
		return NULL;
	array_for_each (frame, &profile->rec->frames)
		if (frame->inlined_into)
			return "Here inlined code counts in the function that holds it.";
	return NULL;
}

static char *describe_labels(const struct recording *rec)
{
	struct buffer out = { 0 };
	size_t position = 0;
	for (const char *label; (label = recording_next_fact(rec, FACT_LABEL, &position));)
		buffer_format(&out, "%s%s", out.count ? ", " : "", label);
	return out.count ? buffer_take_text(&out) : NULL;
}

void summary_add(struct summary *summary, const char *label, char *text)
{
	if (text)
		array_push(summary,
			   (struct summary_line){ label, text, text_equal(label, "Note") });
}

void summary_make(const struct profile *profile, struct summary *out)
{
	if (recording_fact(profile->rec, FACT_ARGUMENT))
		summary_add(out, "Command", summary_command(profile->rec));
	summary_add(out, "Labels", describe_labels(profile->rec));
	summary_add(out, "Run", describe_run(profile->rec));
	profile->kind->describe(profile, out);
	AUTO_ARRAY struct string_list notes = { 0 };
	summary_notes(profile, &notes);
	array_for_each (note, &notes)
		summary_add(out, "Note", *note);
}

void summary_add_tree_caveat(const struct profile *profile, struct summary *summary)
{
	const char *caveat = summary_tree_caveat(profile);
	summary_add(summary, "Note", caveat ? string_copy(caveat) : NULL);
}

void summary_release(struct summary *summary)
{
	array_for_each (line, summary)
		free(line->text);
	free(summary->items);
}
