#include "analysis/diff/warnings.h"

#include <inttypes.h>

#include "analysis/diff/gate.h"
#include "base/text.h"
#include "recording/modelled.h"

static bool has_same(const struct profile *const profiles[SIDES], enum fact_key key)
{
	return text_equal(recording_fact(profiles[OLD]->rec, key) ?: "",
			  recording_fact(profiles[NEW]->rec, key) ?: "");
}

static bool sums_other_events(const struct profile *const profiles[SIDES])
{
	return text_equal(profiles[OLD]->metric_name, ESTIMATED_CYCLES) &&
	       !(has_same(profiles, FACT_MODELLED_CACHES) &&
		 has_same(profiles, FACT_MODELLED_BRANCHES));
}

bool diff_models_differ(const struct profile *const profiles[SIDES])
{
	return sums_other_events(profiles) ||
	       (profiles[OLD]->kind->is_exact &&
		recording_fact(profiles[OLD]->rec, FACT_MODELLED_CACHES) &&
		recording_fact(profiles[NEW]->rec, FACT_MODELLED_CACHES) &&
		!has_same(profiles, FACT_MODELLED_CACHES));
}

static void warn_of_model(struct diff *diff)
{
	const struct profile *new = diff->profiles[NEW];
	if (sums_other_events(diff->profiles))
		array_push(
			&diff->warnings,
			string_copy(
				"The simulations differ, so their estimated cycles do not compare."));
	else if (is_modelled(new->rec, new->metric))
		array_push(&diff->warnings,
			   string_format("%s is modelled, and not measured.", new->metric_name));
}

static void warn_of_estimated_costs(struct diff *diff)
{
	const struct profile *const *profiles = diff->profiles;
	if (diff->table_error) {
		struct buffer text = { 0 };
		buffer_add_text(
			&text,
			"With these filters the costs are estimates, and a change may be off by ");
		kind_add_amount(profiles[OLD]->kind, &text, diff->table_error);
		buffer_add_text(&text,
				". For exact ones, count with --contexts function or --region.");
		array_push(&diff->warnings, buffer_take_text(&text));
	}
	if (summary_estimates_callers(profiles[OLD], false) ||
	    summary_estimates_callers(profiles[NEW], false))
		array_push(
			&diff->warnings,
			string_copy(
				"With these filters the costs are estimates, as events are not counted for each path of calls."));
	for (enum side side = OLD; side < SIDES; side++)
		if (profiles[side]->unseen_note)
			array_push(&diff->warnings, string_copy(profiles[side]->unseen_note));
}

static void warn_of_settings(struct diff *diff)
{
	static const struct {
		enum fact_key key;
		const char *what, *unset;
	} settings[] = {
		{ FACT_ENGINE, "The engines differ, and each counts in its own way", "unknown" },
		{ FACT_ARCHITECTURE, "The architectures differ" },
		{ FACT_CPU_PROFILE, "--cpu differs", "unset" },
		{ FACT_HERMETIC, "--hermetic differs", "0" },
		{ FACT_REGION, "--region differs", "unset" },
		{ FACT_MODELLED_CACHES, "The modelled caches differ" },
		{ FACT_EVENT, "The sampled events differ" },
		{ FACT_KERNEL_SAMPLED, "Only one sampled the kernel" },
		{ FACT_RATE_HZ, "The rates differ, so new samples are scaled to the old rate" },
		{ FACT_HEAP_TRACED, "--allocs differs" },
		{ FACT_MAPPINGS_TRACED, "--mmap differs" },
		{ FACT_MIN_DURATION_NS, "--min-duration differs" },
		{ FACT_LAST_CALLS, "--last differs", "unset" },
		{ FACT_MAIN_THREAD_ONLY, "--main-thread-only differs" },
		{ FACT_CPU, "The CPUs differ" },
	};
	const char *profile = recording_fact(diff->profiles[NEW]->rec, FACT_CPU_PROFILE);
	bool hides_cpu = profile && *profile && !text_equal(profile, "native");
	for (size_t i = 0; i < COUNT_OF(settings) - hides_cpu; i++) {
		const char *values[SIDES];
		for (enum side side = OLD; side < SIDES; side++) {
			const char *value =
				recording_fact(diff->profiles[side]->rec, settings[i].key);
			values[side] = value && *value ? value : settings[i].unset;
			if (values[side] && fact_definitions[settings[i].key].type == TYPE_FLAG)
				values[side] = text_equal(values[side], "0") ? "off" : "on";
		}
		if (values[OLD] && values[NEW] && !text_equal(values[OLD], values[NEW]))
			array_push(&diff->warnings,
				   string_format("%s: %s in the old run, %s in the new.",
						 settings[i].what, values[OLD], values[NEW]));
	}
}

static uint64_t functions_left_out(const struct recording *rec)
{
	return recording_number(rec, FACT_INSTRUMENTED_FUNCTIONS) -
	       recording_number(rec, FACT_TRACED_FUNCTIONS);
}

static void warn_of_filters(struct diff *diff)
{
	const struct recording *old = diff->profiles[OLD]->rec;
	const struct recording *new = diff->profiles[NEW]->rec;
	const char *old_filter = recording_fact(old, FACT_FILTER_DIGEST);
	const char *new_filter = recording_fact(new, FACT_FILTER_DIGEST);
	if (old_filter && new_filter ? !text_equal(old_filter, new_filter)
				     : functions_left_out(old) != functions_left_out(new))
		array_push(&diff->warnings,
			   string_format(
				   "The filters differ: they left out %" PRIu64
				   " functions in the old run and %" PRIu64
				   " in the new. The time of those counts as their callers' own.",
				   functions_left_out(old), functions_left_out(new)));
}

static bool ran_several_threads(const struct recording *rec)
{
	AUTO_FREE bool *has_thread = must_zalloc(rec->processes.count, sizeof(bool));
	for (size_t id = 1; id < rec->threads.count; id++) {
		if (has_thread[rec->threads.items[id].process])
			return true;
		has_thread[rec->threads.items[id].process] = true;
	}
	return false;
}

static void warn_of_threads(struct diff *diff)
{
	if (!diff->profiles[OLD]->kind->is_exact)
		return;
	bool old = ran_several_threads(diff->profiles[OLD]->rec);
	bool new = ran_several_threads(diff->profiles[NEW]->rec);
	if (old || new)
		array_push(
			&diff->warnings,
			string_format(
				"%s ran several threads, so its count may depend on their timing.",
				old == new ? "Each side" : diff->titles[old ? OLD : NEW]));
}

static void warn_of_run(struct diff *diff, enum side side)
{
	const struct recording *rec = diff->profiles[side]->rec;
	const char *title = diff->titles[side];
	struct string_list *out = &diff->warnings;
	if (recording_number(rec, FACT_INCOMPLETE) || diff->profiles[side]->file->damage)
		array_push(out, string_format("%s is incomplete, so its total is too low.", title));
	if (recording_number(rec, FACT_EXIT_SIGNAL))
		array_push(out, string_format("%s was ended by signal %" PRIu64 ".", title,
					      recording_number(rec, FACT_EXIT_SIGNAL)));
	else if (recording_number(rec, FACT_EXIT_STATUS))
		array_push(out, string_format("%s ended with exit status %" PRIu64 ".", title,
					      recording_number(rec, FACT_EXIT_STATUS)));
	if (recording_number(rec, FACT_LOST))
		array_push(out, string_format("%s lost %" PRIu64 " events.", title,
					      recording_number(rec, FACT_LOST)));
}

void diff_warn(struct diff *diff)
{
	gate_warn_of_commands(diff->profiles, &diff->warnings);
	warn_of_settings(diff);
	warn_of_model(diff);
	warn_of_estimated_costs(diff);
	warn_of_filters(diff);
	warn_of_threads(diff);
	warn_of_run(diff, OLD);
	if (!text_equal(diff->titles[OLD], diff->titles[NEW]))
		warn_of_run(diff, NEW);
	char *advice = summary_hermetic_advice(diff->profiles[OLD]->rec, diff->profiles[NEW]->rec);
	if (advice)
		array_push(&diff->warnings, advice);
}
