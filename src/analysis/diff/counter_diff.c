#include "analysis/diff/counter_diff.h"

#include <math.h>

#include "analysis/diff/gate.h"
#include "base/text.h"

// Welch's test at 99%. Few runs say little about their own spread, and so get a wide margin.
static double noise_between(const struct counter_row *old, const struct counter_row *new)
{
	static const double t_by_degrees[] = { 63.7, 63.7, 9.9, 5.8, 4.6, 4.0,
					       3.7,  3.5,  3.4, 3.3, 3.2, 3.1 };
	double a = old->spread * old->spread / old->runs;
	double b = new->spread *new->spread / new->runs;
	if (old->runs < 2 || new->runs < 2 || a + b <= 0)
		return 0;
	double degrees = (a + b) * (a + b) / (a * a / (old->runs - 1) + b * b / (new->runs - 1));
	size_t known = COUNT_OF(t_by_degrees);
	return (degrees < (double)known ? t_by_degrees[(size_t)degrees] : 3) * sqrt(a + b);
}

static bool differ_in_modes(const struct counter_diff *diff, const struct counter_row *row)
{
	bool has_modes = row->unit == UNIT_EVENTS &&
			 (text_equal(row->source, "pmu") || text_equal(row->source, "kernel")) &&
			 !text_ends_with(row->name, ":u");
	return has_modes && recording_number(diff->profiles[OLD]->rec, FACT_USER_MODE_ONLY) !=
				    recording_number(diff->profiles[NEW]->rec, FACT_USER_MODE_ONLY);
}

static void add_change(struct counter_diff *diff, const struct counter_row *old,
		       const struct counter_row *new)
{
	const struct counter_row *either = old ?: new;
	struct counter_change change = { either->name,
					 either->unit,
					 { old && old->runs ? old : NULL,
					   new && new->runs ? new : NULL } };
	if (!change.rows[OLD] && !change.rows[NEW])
		return;
	if (change.rows[OLD] && change.rows[NEW]) {
		change.is_comparable = text_equal(old->source, new->source) &&
				       text_equal(old->description, new->description) &&
				       !differ_in_modes(diff, old);
		if (!change.is_comparable)
			array_push(
				&diff->warnings,
				string_format(
					"%s is not compared: the two counted it in different ways or modes.",
					old->name));
	}
	if (change.is_comparable) {
		uint32_t runs = MIN(old->runs, new->runs);
		change.change = new->value - old->value;
		change.knows_noise = runs > 1 || text_equal(old->source, "translator");
		change.noise = noise_between(old, new);
	}
	array_push(&diff->changes, change);
}

static void choose_judged(struct counter_diff *diff)
{
	static const char *const steadiest_first[] = {
		"instructions", "instructions:u", "cycles", "cycles:u", "cpu_clock", "wall_time"
	};
	for (size_t i = 0; i < COUNT_OF(steadiest_first); i++)
		array_for_each (change, &diff->changes)
			if (!diff->judged && change->is_comparable &&
			    text_equal(change->name, steadiest_first[i]))
				diff->judged = change;
}

static void add_warnings(struct counter_diff *diff)
{
	const struct recording *old = diff->profiles[OLD]->rec;
	const struct recording *new = diff->profiles[NEW]->rec;
	gate_warn_of_commands(diff->profiles, &diff->warnings);
	if (!text_equal(recording_fact(old, FACT_CPU) ?: "", recording_fact(new, FACT_CPU) ?: ""))
		array_push(&diff->warnings, string_copy("The two ran on different CPUs."));
	if (recording_number(old, FACT_EXIT_STATUS) != recording_number(new, FACT_EXIT_STATUS))
		array_push(&diff->warnings, string_copy("The two ended with different statuses."));
	if (MIN(recording_number(old, FACT_RUNS), recording_number(new, FACT_RUNS)) < 2)
		array_push(
			&diff->warnings,
			string_copy(
				"One run cannot tell a change from noise; use sear stat --repeat on both sides."));
}

struct error *counter_diff_make(const struct profile *const profiles[SIDES],
				struct counter_diff *out)
{
	*out = (struct counter_diff){ { profiles[OLD], profiles[NEW] } };
	struct error *err = counter_table_load(profiles[OLD]->file, &out->tables[OLD])
				    ?: counter_table_load(profiles[NEW]->file, &out->tables[NEW]);
	if (err)
		return err;
	const struct counter_table *new = &out->tables[NEW];
	AUTO_FREE bool *is_matched = must_zalloc(new->count, sizeof(bool));
	array_for_each (old, &out->tables[OLD]) {
		size_t i = 0;
		while (i < new->count &&
		       (is_matched[i] || !text_equal(new->items[i].name, old->name)))
			i++;
		if (i < new->count)
			is_matched[i] = true;
		add_change(out, old, i < new->count ? &new->items[i] : NULL);
	}
	for (size_t i = 0; i < new->count; i++)
		if (!is_matched[i])
			add_change(out, NULL, &new->items[i]);
	choose_judged(out);
	add_warnings(out);
	return NULL;
}

void counter_diff_release(struct counter_diff *diff)
{
	free(diff->tables[OLD].items);
	free(diff->tables[NEW].items);
	free(diff->changes.items);
	string_list_release(&diff->warnings);
}

bool counter_diff_exceeds(const struct counter_diff *diff, double limit_percent)
{
	const struct counter_change *judged = diff->judged;
	return judged &&
	       gate_fails(judged->rows[OLD]->value, judged->change, judged->noise, limit_percent);
}
