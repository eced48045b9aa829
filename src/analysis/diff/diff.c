#include "analysis/diff/diff.h"

#include <math.h>

#include "analysis/diff/gate.h"
#include "analysis/diff/warnings.h"
#include "base/text.h"

// The standard deviation of a sample count is about its square root. Chance alone exceeds three
// standard deviations once in 370 comparisons.
enum { NOISE_DEVIATIONS = 3 };

static const char *measure_of(const struct profile *profile)
{
	return profile->metric_name;
}

struct error *diff_check_comparable(const struct profile *const profiles[SIDES])
{
	const struct profile *old = profiles[OLD];
	const struct profile *new = profiles[NEW];
	if (!old->file->heap != !new->file->heap)
		return error_advise(error_new("%s is a trace of allocations alone, but %s is not",
					      (old->file->heap ? old : new)->file->path,
					      (old->file->heap ? new : old)->file->path),
				    "make both in the same way");
	if (kind_of(old->rec) != kind_of(new->rec))
		return error_advise(error_new("%s is of the kind '%s', but %s is of the kind '%s'",
					      old->file->path, old->kind->name, new->file->path,
					      new->kind->name),
				    "compare two of one kind, such as two from sear record");
	if (old->kind->has_stacks && !text_equal(measure_of(old), measure_of(new)))
		return error_advise(error_new("%s measures %s, but %s measures %s", old->file->path,
					      measure_of(old), new->file->path, measure_of(new)),
				    "make both in the same way");
	return NULL;
}

uint64_t diff_scaled(const struct diff *diff, uint64_t new_cost)
{
	return diff->scale == 1 ? new_cost
				: (uint64_t)MIN((double)new_cost * diff->scale + 0.5, 0x1p63);
}

static struct change change_of(const struct diff *diff, uint64_t old, uint64_t new, uint64_t error)
{
	new = diff_scaled(diff, new);
	double square =
		(double)old * diff->noise_per_cost[OLD] + (double)new * diff->noise_per_cost[NEW];
	return (struct change){ { old, new }, (uint64_t)MIN(sqrt(square) + (double)error, 0x1p63) };
}

static int by_change(const void *left, const void *right, void *context)
{
	const struct diff *diff = context;
	const struct diff_row *a = left;
	const struct diff_row *b = right;
	const struct change *first = diff->by_total ? &a->total : &a->self;
	const struct change *second = diff->by_total ? &b->total : &b->self;
	return COMPARE(change_is_real(second), change_is_real(first)) ?: COMPARE(change_size(second), change_size(first))
		?: COMPARE(change_size(&b->total), change_size(&a->total)) ?: COMPARE(a->label, b->label);
}

static void add_rows(struct diff *diff)
{
	const struct labels *labels = diff->matching.labels;
	AUTO_FREE struct label_cost *old = label_costs_make(diff->profiles[OLD], &labels[OLD]);
	AUTO_FREE struct label_cost *new = label_costs_make(diff->profiles[NEW], &labels[NEW]);
	for (size_t id = 0; id < labels[NEW].list.count; id++) {
		struct diff_row row = {
			.label = &labels[NEW].list.items[id],
			.self = change_of(diff, old[id].self, new[id].self, diff->table_error),
			.total = change_of(diff, old[id].total, new[id].total, diff->table_error),
			.calls = { old[id].calls, new[id].calls },
			.total_is_bound = old[id].is_bound || new[id].is_bound,
		};
		// A function without calls has had none, unless the costs come from a sampled tree.
		row.has_calls[OLD] =
			old[id].has_calls ||
			(new[id].has_calls && !profile_table_error(diff->profiles[OLD]));
		row.has_calls[NEW] =
			new[id].has_calls ||
			(old[id].has_calls && !profile_table_error(diff->profiles[NEW]));
		row.calls_differ = row.has_calls[OLD] && row.has_calls[NEW] &&
				   row.calls[OLD] != row.calls[NEW];
		if (diff->lacks_totals)
			row = (struct diff_row){ row.label, row.self };
		if (change_size(&row.self) || change_size(&row.total) || row.calls_differ)
			array_push(&diff->rows, row);
	}
	if (diff->rows.count)
		qsort_r(diff->rows.items, diff->rows.count, sizeof(struct diff_row), by_change,
			diff);
}

void diff_make(const struct profile *const profiles[SIDES], const char *const titles[SIDES],
	       enum name_style names, bool by_total, struct diff *out)
{
	const struct recording *recs[SIDES] = { profiles[OLD]->rec, profiles[NEW]->rec };
	*out = (struct diff){ { profiles[OLD], profiles[NEW] },
			      { titles[OLD], titles[NEW] },
			      .scale = 1,
			      .by_total = by_total };
	out->lacks_totals = profiles[OLD]->lacks_totals || profiles[NEW]->lacks_totals;
	out->has_noise =
		profiles[OLD]->kind->is_only_samples && !recording_fact(recs[OLD], FACT_UNIT);
	uint64_t old_rate = recording_number(recs[OLD], FACT_RATE_HZ);
	uint64_t new_rate = recording_number(recs[NEW], FACT_RATE_HZ);
	if (old_rate && new_rate)
		out->scale = (double)old_rate / (double)new_rate;
	for (enum side side = OLD; out->has_noise && side < SIDES; side++)
		out->noise_per_cost[side] =
			NOISE_DEVIATIONS * NOISE_DEVIATIONS * (side == NEW ? out->scale : 1) *
			(double)(recording_number(recs[side], FACT_LARGEST_WEIGHT) ?: 1);
	out->table_error = profile_table_error(profiles[OLD]) + profile_table_error(profiles[NEW]);
	if (!diff_lacks_callers(out))
		out->tree_error = profiles[OLD]->tree_error + profiles[NEW]->tree_error;
	out->total =
		change_of(out, profiles[OLD]->total, profiles[NEW]->total,
			  profile_total_error(profiles[OLD]) + profile_total_error(profiles[NEW]));
	matching_make(recs, names, &out->matching);
	add_rows(out);
	diff_warn(out);
}

void diff_release(struct diff *diff)
{
	matching_release(&diff->matching);
	string_list_release(&diff->warnings);
	free(diff->rows.items);
}

struct error *diff_check_decidable(const struct profile *const profiles[SIDES],
				   double limit_percent)
{
	const struct filter *filter = &profiles[NEW]->filter;
	if (!filter->focus && !filter->ignore)
		return NULL;
	if (summary_estimates_callers(profiles[OLD], false) ||
	    summary_estimates_callers(profiles[NEW], false))
		return error_advise(
			error_new(
				"with these filters %s is an estimate of unknown error, so --fail-above cannot judge it",
				profiles[NEW]->metric_name),
			"count both with --region, and leave out the filters");
	uint64_t errors[SIDES];
	for (enum side side = OLD; side < SIDES; side++)
		errors[side] = profile_total_error(profiles[side]) + profiles[side]->unseen_cost;
	double factor = 1 + limit_percent / 100;
	double excess = (double)profiles[NEW]->total - (double)profiles[OLD]->total * factor;
	double margin = (double)errors[NEW] + (double)errors[OLD] * factor;
	if (margin <= 0 || fabs(excess) > margin)
		return NULL;
	AUTO_BUFFER struct buffer text = { 0 };
	text_add_count(&text, profiles[OLD]->total);
	buffer_add_text(&text, ", then ");
	text_add_count(&text, profiles[NEW]->total);
	buffer_add_text(&text, ", and the change may be off by ");
	text_add_count(&text, errors[OLD] + errors[NEW]);
	return error_advise(
		error_new(
			"with these filters the totals are estimates: %s, so --fail-above cannot judge it",
			buffer_text(&text)),
		"count both with --contexts %s, or with --region",
		profiles[OLD]->unseen_cost || profiles[NEW]->unseen_cost ? "instruction"
									 : "function");
}

bool diff_exceeds(const struct diff *diff, double limit_percent)
{
	const struct change *total = &diff->total;
	double change = (total->cost[NEW] < total->cost[OLD] ? -1 : 1) * (double)change_size(total);
	return gate_fails((double)total->cost[OLD], change, (double)total->noise, limit_percent);
}

void diff_add_change(const struct diff *diff, const struct change *change, struct buffer *out)
{
	if (change_size(change))
		buffer_add_char(out, change->cost[NEW] > change->cost[OLD] ? '+' : '-');
	kind_add_cost(diff->profiles[OLD]->kind, out, change_size(change));
}

void diff_add_signed_percent(double percent, struct buffer *out)
{
	double size = fabs(percent);
	if (size == 0) {
		buffer_add_text(out, "0%");
		return;
	}
	int decimals = size < 0.01 ? (int)ceil(-log10(size)) : size < 1000 ? 2 : 0;
	buffer_format(out, "%+.*f%%", decimals, percent);
}

void diff_add_percent(const struct change *change, struct buffer *out)
{
	double percent = 100 * (double)change_size(change) / (double)MAX(change->cost[OLD], 1);
	if (change_size(change) && (!change->cost[OLD] || !change->cost[NEW]))
		buffer_add_text(out, change->cost[NEW] ? "new" : "gone");
	else
		diff_add_signed_percent(change->cost[NEW] > change->cost[OLD] ? percent : -percent,
					out);
}

static char *describe_change(const struct diff *diff)
{
	struct buffer out = { 0 };
	bool is_estimate = !diff->has_noise && diff->total.noise;
	if (!change_size(&diff->total) && !is_estimate)
		return string_copy("none in the total");
	diff_add_change(diff, &diff->total, &out);
	buffer_add_text(&out, " (");
	diff_add_percent(&diff->total, &out);
	buffer_add_char(&out, ')');
	if (diff->has_noise || is_estimate) {
		buffer_format(&out, ", %s the %s of ±",
			      change_is_real(&diff->total) ? "beyond" : "within",
			      is_estimate ? "estimate's error" : "sampling noise");
		text_add_count(&out, diff->total.noise);
	} else if (diff->profiles[OLD]->kind->cost_is_ns) {
		buffer_add_text(&out, ", from one run of each, so noise is unknown");
	}
	return buffer_take_text(&out);
}

void diff_summarize(const struct diff *diff, struct summary *out)
{
	summary_add(out, "Diff", string_format("%s → %s", diff->titles[OLD], diff->titles[NEW]));
	for (enum side side = OLD; side < SIDES; side++) {
		struct buffer line = { 0 };
		AUTO_FREE char *command = summary_command(diff->profiles[side]->rec);
		buffer_add_text(&line, profile_total_error(diff->profiles[side]) ? "about " : "");
		kind_add_amount(diff->profiles[side]->kind, &line, diff->total.cost[side]);
		buffer_add_text(&line,
				diff->profiles[side]->file->heap ? " at the heap's peak" : "");
		buffer_add_text(&line, *command ? " in " : "");
		text_add_fitted(&line, command, 120);
		summary_add(out, side == OLD ? "Old" : "New", buffer_take_text(&line));
	}
	summary_add(out, "Change", describe_change(diff));
	array_for_each (warning, &diff->warnings)
		summary_add(out, "Note", string_copy(*warning));
}

void diff_find_wrappers(const struct diff *diff, struct wrappers *out)
{
	for (enum side side = OLD; side < SIDES && !diff_lacks_callers(diff); side++)
		wrappers_find(diff->profiles[side], &diff->matching.labels[side], out);
}

struct change *diff_tree(const struct diff *diff, const struct wrappers *wrappers, struct tree *out)
{
	ARRAY(struct change) costs = { 0 };
	*out = (struct tree){ 0 };
	array_extend(&out->nodes, 1);
	array_extend(&costs, 1);
	for (enum side side = OLD; side < SIDES; side++) {
		AUTO(tree_release) struct tree tree = { 0 };
		if (diff_lacks_callers(diff))
			tree_of_self_costs(diff->profiles[side], &diff->matching.labels[side],
					   &tree);
		else
			tree_without_wrappers(diff->profiles[side], &diff->matching.labels[side],
					      wrappers, &tree);
		AUTO_FREE uint32_t *merged = must_zalloc(tree.nodes.count, sizeof(uint32_t));
		for (size_t id = 1; id < tree.nodes.count; id++) {
			const struct tree_node *node = &tree.nodes.items[id];
			if (!node->total)
				continue;
			merged[id] = tree_child(out, merged[node->parent], node->label);
			struct tree_node *both = &out->nodes.items[merged[id]];
			uint64_t self = side == NEW ? diff_scaled(diff, node->self) : node->self;
			both->self = MAX(both->self, self);
			both->recursive |= node->recursive;
			array_extend(&costs, out->nodes.count);
			costs.items[merged[id]].cost[side] = node->total;
		}
	}
	tree_finish(out);
	array_for_each (cost, &costs)
		*cost = change_of(diff, cost->cost[OLD], cost->cost[NEW], diff->tree_error);
	costs.items[0] = diff->total;
	return costs.items;
}
