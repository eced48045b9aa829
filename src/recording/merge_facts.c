#include "recording/merge_facts.h"

#include <inttypes.h>

#include "base/text.h"

static bool has_value(const struct recording *rec, const char *key, const char *value)
{
	array_for_each (fact, &rec->facts)
		if (text_equal(recording_text(rec, fact->key), key) &&
		    text_equal(recording_text(rec, fact->value), value))
			return true;
	return false;
}

static bool same_text(const char *a, const char *b)
{
	return a && b ? text_equal(a, b) : a == b;
}

static bool same_list(const struct recording *a, const struct recording *b, enum fact_key key)
{
	for (size_t in_a = 0, in_b = 0;;) {
		const char *from_a = recording_next_fact(a, key, &in_a);
		const char *from_b = recording_next_fact(b, key, &in_b);
		if (!from_a || !from_b || !text_equal(from_a, from_b))
			return !from_a && !from_b;
	}
}

static struct error *check_key(const struct recording *sum, const struct recording *next,
			       enum fact_key key)
{
	const struct fact_definition *definition = &fact_definitions[key];
	const char *ours = recording_fact(sum, key);
	const char *theirs = recording_fact(next, key);
	if (definition->merge == MERGE_MUST_MATCH_ONCE) {
		if (same_text(recording_first_fact(sum, key), recording_first_fact(next, key)))
			return NULL;
	} else if (definition->merge != MERGE_MUST_MATCH) {
		return NULL;
	}
	// Of a list, the message names the first value that the next recording lacks.
	if (definition->type == TYPE_LIST) {
		size_t position = 0;
		do
			ours = recording_next_fact(sum, key, &position);
		while (ours && has_value(next, definition->key, ours));
		if (!ours)
			return NULL;
	}
	if (same_text(ours, theirs))
		return NULL;
	return error_advise(
		error_new("its %s is %s, but that of the others is %s", definition->key,
			  theirs ?: "unknown", ours ?: "unknown"),
		"only recordings of one kind, one --rate and one --engine can be added up");
}

// The simulations decide a count's metrics, so a difference in those would only confuse.
static struct error *check_models(const struct recording *sum, const struct recording *next)
{
	const char *ours = recording_fact(sum, FACT_MODELLED_CACHES);
	const char *theirs = recording_fact(next, FACT_MODELLED_CACHES);
	struct error *err = NULL;
	if (!same_text(ours, theirs))
		err = error_new("its modelled caches are %s, but those of the others are %s",
				theirs ?: "none", ours ?: "none");
	else if (recording_number(sum, FACT_MODELLED_BRANCHES) !=
		 recording_number(next, FACT_MODELLED_BRANCHES))
		err = error_new("only some of the counts simulate branches");
	if (!err)
		return NULL;
	return error_advise(
		err,
		text_equal(recording_fact(sum, FACT_KIND), "count")
			? "count all with the same --cache-sim, --branch-sim, --I1, --D1 and --LL"
			: "make all on one machine, and all with or without --no-cache-sim");
}

static struct error *check_match(const struct recording *sum, const struct recording *next)
{
	struct error *mismatch = check_key(sum, next, FACT_KIND) ?: check_models(sum, next);
	if (mismatch)
		return mismatch;
	for (enum fact_key key = FACT_UNKNOWN + 1; key < FACT_KEY_COUNT; key++) {
		struct error *err = check_key(sum, next, key);
		if (err)
			return err;
	}
	// The metrics are the columns of streams, so their order counts. At a fixed rate the period
	// is only a first guess.
	if (!same_list(sum, next, FACT_METRIC) ||
	    (!recording_fact(sum, FACT_RATE_HZ) &&
	     recording_number(sum, FACT_PERIOD) != recording_number(next, FACT_PERIOD)))
		return error_advise(
			error_new("it has other events than the others, or another period"),
			"record all with the same -e, -s and --period");
	return NULL;
}

// `rec` and `other` are the two recordings, in either order.
static void add_by_name(const struct recording *rec, const struct recording *other,
			enum fact_key key, const char *value, struct recording *out)
{
	uint64_t count;
	const char *name = fact_split_count(value, &count);
	const struct recording *const all[] = { out, rec, other };
	uint64_t total = 0;
	for (size_t i = 0; i < COUNT_OF(all); i++) {
		size_t position = 0;
		for (const char *known; (known = recording_next_fact(all[i], key, &position));) {
			if (!text_equal(fact_split_count(known, &count), name))
				continue;
			if (all[i] == out)
				return;
			total += count;
		}
	}
	AUTO_FREE char *text = string_format("%" PRIu64 " %s", total, name);
	recording_add_fact(out, key, text);
}

static void combine_numbers(const struct recording *rec, const struct recording *other,
			    enum fact_key key, struct recording *out)
{
	enum merge_rule rule = fact_definitions[key].merge;
	uint64_t ours = recording_number(rec, key);
	uint64_t theirs = recording_number(other, key);
	if (rule == MERGE_ANY || rule == MERGE_TALLY || recording_fact(other, key))
		recording_set_number(out, key,
				     rule == MERGE_ADD || rule == MERGE_TALLY ? ours + theirs
				     : rule == MERGE_SMALLEST		      ? MIN(ours, theirs)
									      : MAX(ours, theirs));
}

// Adds to `out` what one row of `rec` contributes.
static void combine(const struct recording *rec, const struct fact *fact, bool is_first,
		    const struct recording *other, struct recording *out)
{
	const char *spelling = recording_text(rec, fact->key);
	const char *value = recording_text(rec, fact->value);
	enum fact_key key = fact_key_of(spelling);
	bool keeps = false;
	switch (fact_definitions[key].merge) {
	case MERGE_IF_SHARED:
		keeps = is_first && has_value(other, spelling, value);
		break;
	case MERGE_MUST_MATCH_ONCE:
		keeps = is_first && (has_value(other, spelling, value) ||
				     value == recording_first_fact(rec, key));
		break;
	case MERGE_MUST_MATCH:
	case MERGE_FIRST:
		keeps = is_first;
		break;
	case MERGE_UNION:
		keeps = !has_value(out, spelling, value);
		break;
	case MERGE_ANY:
	case MERGE_TALLY:
	case MERGE_ADD:
	case MERGE_LARGEST:
	case MERGE_SMALLEST:
		combine_numbers(rec, other, key, out);
		break;
	case MERGE_ADD_BY_NAME:
		add_by_name(rec, other, key, value, out);
		break;
	case MERGE_DROP:
		break;
	}
	if (keeps)
		recording_copy_fact(out, rec, fact);
}

static void note_differences(const struct recording *sum, const struct recording *next,
			     struct recording *out)
{
	for (enum fact_key key = FACT_UNKNOWN + 1; key < FACT_KEY_COUNT; key++)
		if (fact_definitions[key].shown & SHOWN_IF_MIXED &&
		    !text_equal(recording_fact(sum, key) ?: "", recording_fact(next, key) ?: ""))
			recording_add_note(out, "The merged runs differ in their setting %s.",
					   fact_definitions[key].key);
	if (!same_list(sum, next, FACT_ARGUMENT))
		recording_add_note(out,
				   "The merged runs had different commands; this is the first.");
	if (recording_number(sum, FACT_KERNEL_SAMPLED) !=
	    recording_number(next, FACT_KERNEL_SAMPLED))
		recording_add_note(out, "Only some of the merged runs sampled the kernel.");
}

struct error *merge_facts(struct recording **sum, const struct recording *next)
{
	if (!*sum) {
		*sum = recording_new();
		for (size_t i = 1; i < next->facts.count; i++)
			recording_copy_fact(*sum, next, &next->facts.items[i]);
		return NULL;
	}
	struct error *err = check_match(*sum, next);
	if (err)
		return err;
	struct recording *out = recording_new();
	for (size_t i = 1; i < (*sum)->facts.count; i++)
		combine(*sum, &(*sum)->facts.items[i], true, next, out);
	for (size_t i = 1; i < next->facts.count; i++)
		combine(next, &next->facts.items[i], false, *sum, out);
	note_differences(*sum, next, out);
	recording_free(*sum);
	*sum = out;
	return NULL;
}
