#include "recording/merge_facts.h"

#include <inttypes.h>

#include "base/text.h"

enum rule { KEEP_IF_SHARED, MUST_MATCH, KEEP_FIRST, KEEP_ALL, ADD, LARGEST, SMALLEST, DROP };

static enum rule rule_of(const char *key)
{
	static const struct {
		const char *key;
		enum rule rule;
	} rules[] = {
		{ "kind", MUST_MATCH },
		{ "metric", MUST_MATCH },
		{ "event", MUST_MATCH },
		{ "rate_hz", MUST_MATCH },
		{ "engine", MUST_MATCH },
		{ "contexts", MUST_MATCH },
		{ "marked_region", DROP }, // add_regions() sums them
		{ "incomplete", DROP },
		{ "argument", KEEP_FIRST },
		{ "period_ns", KEEP_FIRST },
		{ "note", KEEP_ALL },
		{ "counting_cpu_ns", ADD },
		{ "peak_memory", LARGEST },
		{ "cpu_ns", ADD },
		{ "user_ns", ADD },
		{ "kernel_ns", ADD },
		{ "off_cpu", MUST_MATCH },
		{ "blocked_samples", ADD },
		{ "runnable_samples", ADD },
		{ "lost", ADD },
		{ "overflowed", ADD },
		{ "unsampled", ADD },
		{ "lost_task_records", ADD },
		{ "throttles", ADD },
		{ "kernel_samples", ADD },
		{ "stopped_threads", ADD },
		{ "stopped_samples", ADD },
		{ "thinned_samples", ADD },
		{ "dropped_events", ADD },
		{ "homeless_events", ADD },
		{ "inferred_ends", ADD },
		{ "skipped_hooks", ADD },
		{ "stray_exits", ADD },
		{ "unsure_switches", ADD },
		{ "waited_ns", ADD },
		{ "allocations", ADD },
		{ "call_cost_ns", LARGEST },
		{ "min_duration_ns", LARGEST },
		{ "wall_ns", LARGEST },
		{ "largest_weight", LARGEST },
		{ "start_unix_ns", SMALLEST },
		{ "exit_status", DROP },
		{ "exit_signal", DROP },
	};
	for (size_t i = 0; i < COUNT_OF(rules); i++)
		if (text_equal(rules[i].key, key))
			return rules[i].rule;
	return KEEP_IF_SHARED;
}

static bool has_fact(const struct recording *rec, const char *key, const char *value)
{
	size_t position = 0;
	for (const char *known; (known = recording_next_fact(rec, key, &position));)
		if (text_equal(known, value))
			return true;
	return false;
}

static bool same_list(const struct recording *a, const struct recording *b, const char *key)
{
	for (size_t in_a = 0, in_b = 0;;) {
		const char *from_a = recording_next_fact(a, key, &in_a);
		const char *from_b = recording_next_fact(b, key, &in_b);
		if (!from_a || !from_b || !text_equal(from_a, from_b))
			return !from_a && !from_b;
	}
}

static struct error *combine(const struct recording *sum, const struct fact *fact,
			     const struct recording *next, struct recording *out)
{
	const char *key = recording_text(sum, fact->key);
	const char *value = recording_text(sum, fact->value);
	enum rule rule = rule_of(key);
	bool shared = has_fact(next, key, value);
	if (rule == MUST_MATCH && !shared)
		return error_advise(
			error_new("its %s is %s, but that of the others is %s", key,
				  recording_fact(next, key) ?: "unknown", value),
			"only recordings of one kind, one --rate and one --engine can be added up");
	uint64_t ours = recording_number(sum, key);
	uint64_t theirs = recording_number(next, key);
	// A sum with an unknown part is unknown.
	if (rule >= ADD && rule != DROP && recording_fact(next, key))
		recording_set_number(out, key,
				     rule == ADD       ? ours + theirs
				     : rule == LARGEST ? MAX(ours, theirs)
						       : MIN(ours, theirs));
	else if (rule < ADD && (shared || rule != KEEP_IF_SHARED))
		recording_add_fact(out, key, value);
	return NULL;
}

static uint64_t region_count(const struct recording *rec, const char *name, bool *found)
{
	size_t position = 0;
	uint64_t count;
	for (const char *known; (known = recording_next_region(rec, &position, &count));)
		if ((*found = text_equal(known, name)))
			return count;
	return 0;
}

static void add_regions(const struct recording *from, const struct recording *other,
			struct recording *out)
{
	size_t position = 0;
	uint64_t count;
	for (const char *name; (name = recording_next_region(from, &position, &count));) {
		bool is_added = false;
		region_count(out, name, &is_added);
		AUTO_FREE char *text = string_format(
			"%" PRIu64 " %s", count + region_count(other, name, &(bool){ 0 }), name);
		if (!is_added)
			recording_add_fact(out, "marked_region", text);
	}
}

static void combine_counts(const struct recording *sum, const struct recording *next,
			   struct recording *out)
{
	static const char *const settings[] = { "cpu_profile", "hermetic", "region" };
	add_regions(sum, next, out);
	add_regions(next, sum, out);
	if (recording_number(sum, "incomplete") || recording_number(next, "incomplete"))
		recording_set_number(out, "incomplete", 1);
	for (size_t i = 0; i < COUNT_OF(settings); i++)
		if (!text_equal(recording_fact(sum, settings[i]) ?: "",
				recording_fact(next, settings[i]) ?: ""))
			recording_add_note(out, "The merged runs differ in their setting %s.",
					   settings[i]);
}

struct error *merge_facts(struct recording **sum, const struct recording *next)
{
	AUTO(recording_drop) struct recording *out = recording_new();
	const struct recording *first = *sum ? *sum : next;
	if (text_equal(recording_fact(next, "kind"), "stat"))
		return error_advise(error_new("totals of counters are not added up"),
				    "for a mean, use sear stat --repeat; to compare, sear diff");
	for (size_t i = 1; i < first->facts.count; i++) {
		const struct fact *fact = &first->facts.items[i];
		struct error *err = *sum ? combine(*sum, fact, next, out) : NULL;
		if (err)
			return err;
		if (!*sum)
			recording_add_fact(out, recording_text(next, fact->key),
					   recording_text(next, fact->value));
	}
	size_t position = 0;
	for (const char *note; (note = recording_next_fact(next, "note", &position));)
		recording_add_note(out, "%s", note);
	if (*sum)
		combine_counts(*sum, next, out);
	if (!same_list(first, next, "argument"))
		recording_add_note(out,
				   "The merged runs had different commands; this is the first.");
	if (recording_number(first, "kernel_sampled") != recording_number(next, "kernel_sampled"))
		recording_add_note(out, "Only some of the merged runs sampled the kernel.");
	if (!same_list(first, next, "metric") ||
	    (!recording_fact(first, "rate_hz") &&
	     recording_number(first, "period") != recording_number(next, "period")))
		return error_advise(
			error_new("it has other events than the others, or another period"),
			"record all with the same -e, -s and --period");
	recording_free(*sum);
	*sum = take(&out);
	return NULL;
}
