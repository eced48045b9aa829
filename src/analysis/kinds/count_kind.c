// Recordings of exact instruction counts.
#include <inttypes.h>

#include "analysis/kinds/count_inlined.h"
#include "analysis/kinds/count_metric.h"
#include "analysis/profile/metrics.h"
#include "analysis/profile/summary.h"
#include "base/text.h"
#include "recording/modelled.h"

enum { MAX_REGION_LINES = 8 };

static bool has_contexts(const struct recording *rec, const char *level)
{
	return text_equal(recording_fact(rec, FACT_CONTEXTS) ?: "instruction", level);
}

struct forwarding {
	cost_sink *sink;
	void *context;
	const struct recording *rec;
	int64_t *unplaced_calls; // by the location of a function's entry, or NULL
};

// Both streams have the same first four columns.
_Static_assert((int)CONTEXT_SELF == (int)INSN_FIRST_METRIC && (int)CONTEXT_CALLS == (int)INSN_CALLS,
	       "");

static int64_t *unplaced_calls_of(const struct forwarding *to, uint32_t stack)
{
	return &to->unplaced_calls[to->rec->stacks.items[stack].location];
}

static void forward_counts(void *context, const struct event_batch *batch)
{
	const struct forwarding *to = context;
	for (size_t i = 0; i < batch->count; i++) {
		uint32_t stack = batch->columns[INSN_STACK][i];
		bool knows_calls = !to->unplaced_calls || !*unplaced_calls_of(to, stack);
		to->sink(to->context,
			 &(struct cost_event){ 0, batch->columns[INSN_THREAD][i], stack,
					       batch->columns[INSN_FIRST_METRIC][i],
					       knows_calls ? batch->columns[INSN_CALLS][i] : 0 });
	}
}

static void add_to_sum(void *context, const struct cost_event *event)
{
	*(uint64_t *)context += event->cost;
}

// Calling contexts are written last, so in a truncated file they may cover only some of the counted
// instructions. In that case they are ignored.
static struct error *drop_partial_contexts(const struct recording_file *file)
{
	uint64_t of_instructions = 0;
	uint64_t of_contexts = 0;
	struct error *err =
		recording_file_scan(file, STREAM_INSTRUCTIONS, forward_counts,
				    &(struct forwarding){ add_to_sum, &of_instructions })
			?: recording_file_scan(file, STREAM_CONTEXTS, forward_counts,
					       &(struct forwarding){ add_to_sum, &of_contexts });
	if (of_contexts != of_instructions)
		recording_add_fact(file->rec, FACT_CONTEXTS, "none");
	return err;
}

static struct error *prepare(const struct recording_file *file)
{
	if (!has_contexts(file->rec, "function"))
		return NULL;
	stacks_drop_inline_frames(file->rec);
	bool may_be_partial = file->damage || file->rec->origins.count > 1;
	return may_be_partial ? drop_partial_contexts(file) : NULL;
}

static void add_made_calls(void *context, const struct event_batch *batch)
{
	const struct forwarding *to = context;
	for (size_t i = 0; i < batch->count; i++)
		to->unplaced_calls[batch->columns[EDGE_CALLEE][i]] +=
			(int64_t)batch->columns[EDGE_CALLS][i];
}

static void take_placed_calls(void *context, const struct event_batch *batch)
{
	for (size_t i = 0; i < batch->count; i++)
		*unplaced_calls_of(context, batch->columns[CONTEXT_STACK][i]) -=
			(int64_t)batch->columns[CONTEXT_CALLS][i];
}

// Sampled contexts know only some of their calls. A function shows them if they are all there.
static struct error *scan(const struct recording_file *file, cost_sink *sink, void *context)
{
	struct forwarding to = { sink, context, file->rec };
	if (!has_contexts(file->rec, "function"))
		return recording_file_scan(file, STREAM_INSTRUCTIONS, forward_counts, &to);
	struct error *err = NULL;
	if (recording_fact(file->rec, FACT_TREE_ERROR)) {
		to.unplaced_calls = must_zalloc(file->rec->locations.count, sizeof(int64_t));
		err = recording_file_scan(file, STREAM_EDGES, add_made_calls, &to)
			      ?: recording_file_scan(file, STREAM_CONTEXTS, take_placed_calls, &to);
	}
	err = err ?: recording_file_scan(file, STREAM_CONTEXTS, forward_counts, &to);
	free(to.unplaced_calls);
	return err;
}

struct edge_loading {
	struct profile *profile;
	const struct selection *selection;
	bool has_calls; // in any thread
};

static void add_edges(void *context, const struct event_batch *batch)
{
	struct edge_loading *loading = context;
	const uint64_t *const *column = batch->columns;
	bool has_costs = !loading->profile->metric;
	for (size_t i = 0; i < batch->count; i++) {
		loading->has_calls |= column[EDGE_SITE][i] != 0;
		if (selection_keeps(loading->selection, 0, column[EDGE_THREAD][i], 0))
			array_push(&loading->profile->edges,
				   (struct edge){ column[EDGE_SITE][i], column[EDGE_CALLEE][i],
						  column[EDGE_CALLS][i],
						  has_costs ? column[EDGE_INCLUSIVE][i] : 0,
						  has_costs ? column[EDGE_OUTERMOST][i] : 0 });
	}
}

static void add_edges_of_metric(void *context, const struct event_batch *batch)
{
	struct edge_loading *loading = context;
	const uint64_t *const *column = batch->columns;
	const uint64_t *costs = column[EDGE_FIRST_METRIC + loading->profile->metric];
	for (size_t i = 0; i < batch->count; i++)
		if (costs[i] && selection_keeps(loading->selection, 0, column[EDGE_THREAD][i], 0))
			array_push(&loading->profile->edges,
				   (struct edge){ column[EDGE_SITE][i], column[EDGE_CALLEE][i], 0,
						  costs[i],
						  column[EDGE_IS_NESTED][i] ? 0 : costs[i] });
}

static struct error *complete(struct profile *profile, const struct selection *selection)
{
	bool is_whole = has_contexts(profile->rec, "instruction");
	profile->lacks_callers = !is_whole && !has_contexts(profile->rec, "function");
	array_for_each (function, &profile->rec->functions)
		profile->lumps_contexts |=
			recording_module_is(profile->rec, function->module, OTHER_CALLS_NAME);
	if (selection->stacks && profile->lacks_callers)
		return error_advise(
			error_new("%s has no stacks for --focus or --ignore to choose from",
				  profile->file->path),
			"use --match, --callers or --callees, or count again with calling contexts");
	if (profile->rec->hiding.drops_calls && profile->lacks_callers)
		return error_advise(
			error_new(
				"%s has no stacks, so --hide cannot tell which caller a cost goes to",
				profile->file->path),
			"hide only inlined functions, or count again with calling contexts");
	if (!is_whole && !profile->lacks_callers && !profile->metric)
		profile->tree_error = recording_number(profile->rec, FACT_TREE_ERROR);
	struct error *err = count_calls_have_metric(profile->file, profile->metric,
						    &profile->calls_have_metrics);
	if (err)
		return err;
	// Instructions and edges do not say which contexts they belong to.
	if (selection->stacks || profile->rec->hiding.drops_calls) {
		profile->lacks_lines = !is_whole;
		if (!is_whole)
			return count_check_inlined(profile, selection);
		// Nor do modelled events.
		return !is_modelled(profile->rec, 2) && !profile->metric
			       ? metrics_load(profile, selection, STREAM_INSTRUCTIONS, 1)
			       : NULL;
	}
	err = metrics_load(profile, selection, STREAM_INSTRUCTIONS, 0);
	struct metric *chosen = &profile->metrics.items[profile->metric];
	profile->own_costs = chosen->by_location;
	free(chosen->by_thread);
	memmove(chosen, chosen + 1, (--profile->metrics.count - profile->metric) * sizeof(*chosen));
	profile->totals_by_edges = !is_whole;
	profile->lacks_totals = profile->metric && !profile->calls_have_metrics;
	if (profile->lacks_totals)
		return err;
	struct edge_loading loading = { profile, selection };
	err = err ?: recording_file_scan(profile->file, STREAM_EDGES, add_edges, &loading);
	if (!err && profile->metric)
		err = recording_file_scan(profile->file, STREAM_EDGE_METRICS, add_edges_of_metric,
					  &loading);
	// As from cachegrind. Its edges only say that nothing is known to call any function.
	profile->lacks_totals = !loading.has_calls && recording_fact(profile->rec, FACT_IMPORTED);
	if (profile->lacks_totals)
		profile->edges.count = 0;
	return err;
}

static char *describe_total(const struct profile *profile)
{
	struct buffer out = { 0 };
	if (profile->total != profile->unfiltered_total) {
		bool is_estimate =
			profile->lacks_lines && recording_number(profile->rec, FACT_TREE_ERROR);
		buffer_add_text(&out, is_estimate ? "about " : "");
		text_add_count(&out, profile->total);
		buffer_add_text(&out, " selected of ");
	}
	kind_add_amount(profile->kind, &out, profile->unfiltered_total);
	buffer_add_text(&out, recording_fact(profile->rec, FACT_UNIT)	   ? ""
			      : is_modelled(profile->rec, profile->metric) ? ", modelled"
									   : " in user mode");
	const char *region = recording_fact(profile->rec, FACT_REGION);
	if (region && *region)
		buffer_format(&out, ", inside %s", region);
	const struct metric *iterations = metric_named(profile, "iterations");
	if (iterations && iterations->total) {
		buffer_add_text(&out, "; ");
		summary_add_counted(&out, iterations->total, "rep iteration", "rep iterations");
	}
	if (recording_number(profile->rec, FACT_INCOMPLETE))
		buffer_add_text(&out, " (incomplete)");
	return buffer_take_text(&out);
}

static char *describe_method(const struct recording *rec)
{
	struct buffer out = { 0 };
	const char *cpu = recording_fact(rec, FACT_CPU_PROFILE);
	buffer_format(&out, "counted by %s", text_equal(recording_fact(rec, FACT_ENGINE) ?: "", "translator")
			      ? "the translator" : recording_fact(rec, FACT_ENGINE) ?: "an unknown engine");
	if (cpu && *cpu)
		buffer_format(&out, ", CPU %s", cpu);
	if (recording_number(rec, FACT_HERMETIC))
		buffer_add_text(&out, ", hermetic");
	return buffer_take_text(&out);
}

// "Dr 1,200, D1mr 30 (2.5%)": some events, with their shares of the first.
static void add_events(const struct profile *profile, const char *const *names, struct buffer *out)
{
	uint64_t whole = 0;
	for (const char *const *name = names; *name; name++) {
		const struct metric *metric = metric_named(profile, *name);
		if (!metric && !text_equal(*name, profile->metric_name))
			return;
		uint64_t total = metric ? metric->total : profile->total;
		whole = name == names ? total : whole;
		if (text_equal(*name, "instructions"))
			continue;
		buffer_format(out, "%s%s ", !out->count ? "" : name == names ? "; " : ", ", *name);
		text_add_count(out, total);
		if (name != names && whole)
			buffer_format(out, " (%s)", percent_of(total, whole).text);
	}
}

static void describe_model(const struct profile *profile, struct summary *out)
{
	static const struct {
		const char *label, *events[2][4];
	} lines[] = {
		{ "Fetches", { { "instructions", "I1mr", "ILmr" } } },
		{ "Reads", { { "Dr", "D1mr", "DLmr" } } },
		{ "Writes", { { "Dw", "D1mw", "DLmw" } } },
		{ "Branches", { { "Bc", "Bcm" }, { "Bi", "Bim" } } },
		{ "Cycles", { { ESTIMATED_CYCLES } } },
	};
	const char *caches = recording_fact(profile->rec, FACT_MODELLED_CACHES);
	bool has_branches = recording_number(profile->rec, FACT_MODELLED_BRANCHES);
	if (!caches && !has_branches)
		return;
	summary_add(out, "Model",
		    string_format("misses are modelled, not measured: %s%s%s", caches ?: "",
				  caches && has_branches ? ", and " : "",
				  has_branches ? "callgrind's branch predictor" : ""));
	for (size_t i = 0; i < COUNT_OF(lines); i++) {
		AUTO_BUFFER struct buffer text = { 0 };
		add_events(profile, lines[i].events[0], &text);
		add_events(profile, lines[i].events[1], &text);
		if (text.count && i + 1 == COUNT_OF(lines)) {
			buffer_format(&text, " = instructions + %d × %s", MISS_CYCLES,
				      !caches	     ? "mispredictions"
				      : has_branches ? "(first-level misses + mispredictions)"
						     : "first-level misses");
			if (caches)
				buffer_format(&text, " + %d × last-level misses", LAST_MISS_CYCLES);
		}
		summary_add(out, lines[i].label, text.count ? buffer_take_text(&text) : NULL);
	}
}

static void describe(const struct profile *profile, struct summary *out)
{
	summary_add(out, "Count", describe_total(profile));
	summary_add(out, "Method", describe_method(profile->rec));
	describe_model(profile, out);
	char *estimate = summary_tree_error(profile);
	if (estimate)
		summary_add(out, "Tree", estimate);
	// Regions are known only in instructions.
	if (profile->metric)
		return;
	size_t position = 0;
	size_t regions = 0;
	uint64_t count;
	for (const char *name; (name = recording_next_region(profile->rec, &position, &count));) {
		if (++regions > MAX_REGION_LINES)
			continue;
		struct buffer line = { 0 };
		buffer_format(&line, "%s: ", name);
		kind_add_amount(profile->kind, &line, count);
		buffer_format(&line, ", %s", percent_of(count, profile->unfiltered_total).text);
		summary_add(out, "Region", buffer_take_text(&line));
	}
	if (regions > MAX_REGION_LINES)
		summary_add(out, "Region",
			    string_format("%zu more are in sear report --format json",
					  regions - MAX_REGION_LINES));
}

static void add_notes(const struct profile *profile, struct string_list *out)
{
	uint64_t cut = profile->end_costs[STACK_CUT_TOO_MANY];
	bool is_incomplete = recording_number(profile->rec, FACT_INCOMPLETE);
	// The recording's own note says why nothing at all was counted.
	if (is_incomplete && !profile->metric && !profile->unfiltered_total &&
	    recording_fact(profile->rec, FACT_NOTE))
		return;
	if (is_incomplete)
		array_push(
			out,
			string_copy("Part of the run was not counted, so the total is too low."));
	char *advice = summary_hermetic_advice(profile->rec, profile->rec);
	if (advice)
		array_push(out, advice);
	if (!profile->total && !profile->metric)
		array_push(out, string_copy(profile->unfiltered_total
						    ? "No instruction passes the filters."
						    : "No instruction was counted."));
	if (profile->metric && profile->lacks_totals)
		array_push(
			out,
			string_format(
				"%s is known for each instruction, but not for calls, so totals are unknown.",
				profile->metric_name));
	else if (profile->metric && !profile->own_costs)
		array_push(out, string_copy(summary_callers_caveat(profile)));
	else if (profile->lacks_totals)
		array_push(
			out,
			string_copy(
				"This file has no calls, so what a function costs with its callees is unknown."));
	if (profile->lacks_lines)
		array_push(
			out,
			string_copy(
				"With --focus, --ignore or --hide, inlined code counts in the function that holds it."));
	if (profile->unseen_note)
		array_push(out, string_copy(profile->unseen_note));
	if (profile->lacks_lines && profile->lumps_contexts)
		array_push(
			out,
			string_copy(
				"These filters cannot see into [other calls], so they may miss part of a function's cost."));
	if (cut)
		array_push(
			out,
			string_format(
				"The limit on calling contexts was reached: in trees and flame graphs, "
				"%s of the instructions stand under [cut stack].",
				percent_of(cut, profile->total).text));
}

const struct kind count_kind = {
	.name = "count",
	.title = "Instructions",
	.unit = "instruction",
	.units = "instructions",
	.has_stacks = true,
	.has_calls = true,
	.is_exact = true,
	.prepare = prepare,
	.scan = scan,
	.scan_metric = count_scan_metric,
	.complete = complete,
	.describe = describe,
	.add_notes = add_notes,
};
