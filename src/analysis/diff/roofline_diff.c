#include "analysis/diff/roofline_diff.h"

#include <math.h>

#include "analysis/diff/gate.h"
#include "base/text.h"

// A change counts as real only if it exceeds this many standard errors.
enum { NOISE_LIMIT = 3 };

static double variance_of(const struct loop_row *loop)
{
	return pow(loop->seconds * loop->error, 2);
}

bool loop_pair_differs(const struct loop_pair *pair)
{
	const struct loop_row *old = pair->loops[OLD];
	const struct loop_row *new = pair->loops[NEW];
	return old && new &&
	       old->threads &&new->threads &&fabs(new->seconds - old->seconds) >
		       NOISE_LIMIT *sqrt(variance_of(old) + variance_of(new));
}

bool roofline_diff_exceeds(const struct roofline_diff *diff, double limit_percent)
{
	return gate_fails(diff->seconds[OLD], diff->seconds[NEW] - diff->seconds[OLD], diff->noise,
			  limit_percent);
}

static int by_place(const void *left, const void *right)
{
	const struct loop_row *a = *(const struct loop_row *const *)left;
	const struct loop_row *b = *(const struct loop_row *const *)right;
	return strcmp(a->name, b->name) ?: COMPARE(a->line, b->line) ?: COMPARE(a->address, b->address);
}

static double longer_time(const struct loop_pair *pair)
{
	return fmax(pair->loops[OLD] ? pair->loops[OLD]->seconds : 0,
		    pair->loops[NEW] ? pair->loops[NEW]->seconds : 0);
}

static int by_time(const void *left, const void *right)
{
	const struct loop_pair *a = left;
	const struct loop_pair *b = right;
	return COMPARE(longer_time(b), longer_time(a)) ?: COMPARE(a->order, b->order);
}

struct run {
	const struct loop_row **items;
	size_t count, capacity;
};

static size_t count_named(const struct run *run, size_t first, const char *name)
{
	size_t end = first;
	while (end < run->count && text_equal(run->items[end]->name, name))
		end++;
	return end - first;
}

static void add_pair(struct roofline_diff *diff, const struct loop_row *old,
		     const struct loop_row *new)
{
	array_push(&diff->pairs, (struct loop_pair){ { old, new }, diff->pairs.count });
}

// Lines move as a file is edited, so a function that has kept its number of loops has them paired
// in order. Otherwise only loops at the same place are paired.
static void pair_loops(struct roofline_diff *diff, const struct run *old, const struct run *new)
{
	size_t i = 0;
	size_t k = 0;
	for (size_t in_order = 0; i < old->count && k < new->count;) {
		int order = by_place(&old->items[i], &new->items[k]);
		const char *name = (order < 0 ? old->items[i] : new->items[k])->name;
		if (!in_order && count_named(old, i, name) == count_named(new, k, name))
			in_order = count_named(old, i, name);
		if (in_order) {
			in_order--;
			order = 0;
		}
		add_pair(diff, order <= 0 ? old->items[i++] : NULL,
			 order >= 0 ? new->items[k++] : NULL);
	}
	while (i < old->count)
		add_pair(diff, old->items[i++], NULL);
	while (k < new->count)
		add_pair(diff, NULL, new->items[k++]);
}

static void add_warnings(const struct profile *const profiles[SIDES], struct string_list *out)
{
	static const enum fact_key keys[] = { FACT_CPU, FACT_ENGINE };
	gate_warn_of_commands(profiles, out);
	for (size_t i = 0; i < COUNT_OF(keys); i++) {
		const char *old = recording_fact(profiles[OLD]->rec, keys[i]) ?: "none";
		const char *new = recording_fact(profiles[NEW]->rec, keys[i]) ?: "none";
		if (!text_equal(old, new))
			array_push(out, string_format("The %s differs: %s, and then %s.",
						      fact_definitions[keys[i]].key, old, new));
	}
	for (enum side side = OLD; side < SIDES; side++)
		if (recording_number(profiles[side]->rec, FACT_INCOMPLETE))
			array_push(out, string_format("%s is incomplete; its report says why.",
						      profiles[side]->file->path));
}

struct error *roofline_diff_make(const struct profile *const profiles[SIDES],
				 struct roofline_diff *out)
{
	*out = (struct roofline_diff){ 0 };
	AUTO_ARRAY struct run old = { 0 };
	AUTO_ARRAY struct run new = { 0 };
	double variance = 0;
	for (enum side side = OLD; side < SIDES; side++) {
		if (profiles[side]->total != profiles[side]->unfiltered_total)
			return error_advise(error_new("the counts of loops cannot be filtered"),
					    "leave out the filters");
		struct error *err = roofline_load(profiles[side], &out->sides[side]);
		if (err)
			return err;
		struct run *run = side == OLD ? &old : &new;
		// The samples that were lost are the same for all loops, and so count once.
		double of_missed = 0;
		array_for_each (loop, &out->sides[side].loops) {
			array_push(run, loop);
			out->seconds[side] += loop->seconds;
			if (loop->missed_samples > 0)
				of_missed = fmax(of_missed, variance_of(loop));
			else
				variance += variance_of(loop);
		}
		variance += of_missed;
		if (of_missed > 0)
			array_push(
				&out->warnings,
				string_format(
					"Part of %s has no samples, so its times may be too low.",
					profiles[side]->file->path));
		array_sort(run, by_place);
	}
	out->noise = NOISE_LIMIT * sqrt(variance);
	pair_loops(out, &old, &new);
	array_sort(&out->pairs, by_time);
	add_warnings(profiles, &out->warnings);
	return NULL;
}

void roofline_diff_release(struct roofline_diff *diff)
{
	for (enum side side = OLD; side < SIDES; side++)
		roofline_release(&diff->sides[side]);
	free(diff->pairs.items);
	string_list_release(&diff->warnings);
}
