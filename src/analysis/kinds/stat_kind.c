// Recordings of counter totals, which have no stacks.
#include "analysis/kinds/counter_table.h"
#include "analysis/profile/summary.h"
#include "base/text.h"

static void describe(const struct profile *profile, struct summary *out)
{
	const struct recording *rec = profile->rec;
	struct buffer text = { 0 };
	uint64_t runs = recording_number(rec, FACT_RUNS);
	if (runs > 1) {
		buffer_add_text(&text, "mean and standard deviation of ");
		summary_add_counted(&text, runs, "run", "runs");
		buffer_add_text(&text, "; ");
	}
	buffer_add_text(&text, "all threads and child processes");
	if (recording_number(rec, FACT_USER_MODE_ONLY))
		buffer_add_text(&text, "; events in user mode only");
	summary_add(out, "Counted", buffer_take_text(&text));
}

static bool share_obstacle(const struct counter_row *a, const struct counter_row *b)
{
	return a->obstacle && b->obstacle && text_equal(a->obstacle, b->obstacle);
}

// Adds one note for each reason why counters could not be counted, when `first` is the first
// counter with that reason.
static void note_obstacle(const struct profile *profile, const struct counter_table *table,
			  const struct counter_row *first, struct string_list *out)
{
	enum { MOST_NAMES = 3 };
	AUTO_BUFFER struct buffer names = { 0 };
	size_t count = 0;
	array_for_each (row, table) {
		if (!share_obstacle(row, first))
			continue;
		if (row < first)
			return;
		buffer_format(&names, "%s%s", count++ ? ", " : "", row->name);
	}
	if (count > MOST_NAMES) {
		names.count = 0;
		buffer_format(&names, "%zu events", count);
	}
	bool suggests_exact = recording_number(profile->rec, FACT_EXACT_WOULD_HELP) &&
			      text_equal(first->source, "pmu");
	array_push(out,
		   string_format("Not counted (%s): %s.%s", buffer_text(&names), first->obstacle,
				 suggests_exact
					 ? " --exact counts instructions and branches without them."
					 : ""));
}

static void add_notes(const struct profile *profile, struct string_list *out)
{
	AUTO_ARRAY struct counter_table table = { 0 };
	error_free(counter_table_load(profile->file, &table));
	bool any_scaled = false;
	array_for_each (row, &table) {
		if (row->obstacle)
			note_obstacle(profile, &table, row, out);
		any_scaled |= counter_is_scaled(row);
	}
	if (any_scaled)
		array_push(
			out,
			string_copy(
				"Values marked ~ are estimates: those events took turns on the CPU's counters, and are scaled up to the whole run. Fewer events (-e) avoid that."));
}

const struct kind stat_kind = {
	.name = "stat",
	.title = "Value",
	.unit = "event",
	.units = "events",
	.detail = DETAIL_COUNTERS,
	.describe = describe,
	.add_notes = add_notes,
};
