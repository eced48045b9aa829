#include "analysis/profile/profile.h"

#include <strings.h>

#include "analysis/profile/declarations.h"
#include "analysis/profile/hiding.h"
#include "analysis/profile/selection.h"
#include "base/text.h"

struct scan {
	struct selection selection;
	struct profile *profile;
	cost_visitor *visit;
	void *context;
	bool needs_time;
	cost_sink *uncut_sink;
};

// A cost in nanoseconds spans an interval, so split it where the filter's time range begins and
// ends.
static void cut_to_range(void *context, const struct cost_event *event)
{
	const struct scan *scan = context;
	const uint64_t bounds[] = { scan->selection.from_ns, scan->selection.to_ns };
	struct cost_event rest = *event;
	for (size_t i = 0; i < COUNT_OF(bounds); i++) {
		if (bounds[i] <= rest.time_ns || bounds[i] - rest.time_ns >= rest.cost)
			continue;
		struct cost_event piece = rest;
		piece.cost = bounds[i] - rest.time_ns;
		scan->uncut_sink(context, &piece);
		rest = (struct cost_event){ bounds[i], rest.thread, rest.stack,
					    rest.cost - piece.cost };
	}
	scan->uncut_sink(context, &rest);
}

static bool has_time(const struct recording *rec)
{
	return kind_of(rec)->has_time && !recording_number(rec, FACT_TIMELESS);
}

static struct error *find_metric(const struct recording_file *file, const char *wanted,
				 size_t *index, const char **name)
{
	AUTO_BUFFER struct buffer known = { 0 };
	size_t position = 0;
	for (*index = 0; (*name = recording_next_fact(file->rec, FACT_METRIC, &position));
	     ++*index) {
		if (!wanted || strcasecmp(*name, wanted) == 0 ||
		    (text_equal(*name, "instructions") && strcasecmp(wanted, "Ir") == 0))
			return NULL;
		buffer_format(&known, "%s%s", *index ? ", " : "", *name);
		if (!kind_of(file->rec)->scan_metric ||
		    INSN_FIRST_METRIC + *index + 1 == CHUNK_MAX_COLUMNS)
			break;
	}
	if (!known.count)
		return error_advise(error_new("%s has no metric to be weighed by", file->path),
				    "leave out --metric");
	struct error *err = error_new("%s cannot be weighed by '%s', only by %s", file->path,
				      wanted, buffer_text(&known));
	if (recording_fact(file->rec, FACT_MODELLED_CACHES) &&
	    recording_fact(file->rec, FACT_MODELLED_BRANCHES))
		return err;
	return error_advise(err, "misses come from: sear count --cache-sim --branch-sim");
}

static struct error *run_scan(const struct recording_file *file, const struct filter *filter,
			      cost_sink *sink, struct scan *scan)
{
	const struct kind *kind = kind_of(file->rec);
	size_t metric;
	const char *name;
	struct error *err = find_metric(file, filter->metric, &metric, &name)
				    ?: selection_make(file->rec, filter, &scan->selection);
	bool has_range = filter->from_ns || filter->to_ns;
	scan->uncut_sink = sink;
	if (!err && metric)
		err = kind->scan_metric(file, metric, sink, scan);
	else if (!err && kind->scan_totals && !has_range && !scan->needs_time)
		err = kind->scan_totals(file, sink, scan);
	else if (!err && kind->has_stacks)
		err = kind->scan(file, has_range && kind->cost_is_ns ? cut_to_range : sink, scan);
	if (!err && scan->profile && kind->complete)
		err = kind->complete(scan->profile, &scan->selection);
	selection_release(&scan->selection);
	return err;
}

static void visit_cost(void *context, const struct cost_event *event)
{
	const struct scan *scan = context;
	if (event->cost &&
	    selection_keeps(&scan->selection, event->time_ns, event->thread, event->stack))
		scan->visit(scan->context, event->time_ns, event->thread, event->stack,
			    event->cost);
}

struct error *profile_scan(const struct recording_file *file, const struct filter *filter,
			   cost_visitor *visit, void *context)
{
	return run_scan(file, filter, visit_cost,
			&(struct scan){ .visit = visit,
					.context = context,
					.needs_time = has_time(file->rec) });
}

struct error *profile_scan_totals(const struct recording_file *file, const struct filter *filter,
				  cost_visitor *visit, void *context)
{
	return run_scan(file, filter, visit_cost,
			&(struct scan){ .visit = visit, .context = context });
}

static void add_cost(void *context, const struct cost_event *event)
{
	const struct scan *scan = context;
	struct profile *profile = scan->profile;
	profile->unfiltered_total += event->cost;
	if (!selection_keeps(&scan->selection, event->time_ns, event->thread, event->stack))
		return;
	profile->stack_costs[event->stack] += event->cost;
	profile->thread_costs[event->thread] += event->cost;
	profile->total += event->cost;
	if (profile->stack_calls && !is_hidden_call(profile->rec, event->stack))
		profile->stack_calls[event->stack] += event->calls;
}

static struct error *prepare(const struct recording_file *file, const struct filter *filter)
{
	const struct kind *kind = kind_of(file->rec);
	if (!kind)
		return error_advise(error_new("%s is a recording of an unknown kind, '%s'",
					      file->path, recording_fact(file->rec, FACT_KIND)),
				    "open it with a newer sear");
	if (!has_time(file->rec) && (filter->from_ns || filter->to_ns))
		return error_advise(
			error_new("%s does not say when its %s happened", file->path, kind->units),
			"leave out --from and --to");
	if (file->rec->is_prepared || !kind->prepare)
		return NULL;
	file->rec->is_prepared = true;
	return kind->prepare(file);
}

struct error *profile_load(const struct recording_file *file, const struct filter *filter,
			   struct profile **out)
{
	const struct recording *rec = file->rec;
	struct error *err = prepare(file, filter) ?: hide_frames(file->rec, filter);
	if (err)
		return err;
	lean_phases_add_frames(file->rec);
	AUTO(profile_drop) struct profile *profile = NEW(struct profile);
	*profile = (struct profile){ file, rec, kind_of(rec), *filter, .has_time = has_time(rec) };
	err = find_metric(file, filter->metric, &profile->metric, &profile->metric_name);
	if (err)
		return err;
	// A trace that is shown as its heap has gained that metric after its own.
	if (file->heap)
		profile->metric_name = recording_fact(rec, FACT_METRIC);
	const char *unit = profile->metric ? profile->metric_name : recording_fact(rec, FACT_UNIT);
	if (unit) {
		profile->renamed_kind = *profile->kind;
		profile->renamed_kind.title = profile->renamed_kind.unit =
			profile->renamed_kind.units = unit;
		profile->renamed_kind.cost_is_ns = strcmp(unit, "nanoseconds") == 0;
		profile->renamed_kind.has_calls &= !profile->metric;
		profile->kind = &profile->renamed_kind;
	}
	if (profile->kind->has_calls)
		profile->stack_calls = must_zalloc(rec->stacks.count, sizeof(uint64_t));
	profile->stack_costs = must_zalloc(rec->stacks.count, sizeof(uint64_t));
	profile->thread_costs = must_zalloc(rec->threads.count, sizeof(uint64_t));
	profile->stack_ends = must_zalloc(rec->stacks.count, 1);
	for (size_t i = 0; i < rec->stacks.count; i++)
		profile->stack_ends[i] =
			i < STACK_END_COUNT ? i : profile->stack_ends[rec->stacks.items[i].parent];
	err = run_scan(file, filter, add_cost, &(struct scan){ .profile = profile });
	if (err)
		return err;
	for (size_t i = 0; i < rec->stacks.count; i++)
		if (profile->stack_costs[i])
			profile->end_costs[profile->stack_ends[i]] += profile->stack_costs[i];
	*out = take(&profile);
	return NULL;
}

struct error *profile_require_totals(const struct profile *profile)
{
	if (!profile->lacks_totals)
		return NULL;
	if (profile->metric)
		return error_advise(error_new("%s is known for each instruction, but not for calls",
					      profile->metric_name),
				    "sort by self cost, or leave out --metric");
	return error_advise(error_new("%s has no calls, so it knows only each function's own cost",
				      profile->file->path),
			    "sort by self cost, or count the program with sear count");
}

uint64_t profile_cut_cost(const struct profile *profile)
{
	return profile->total - profile->end_costs[STACK_COMPLETE] -
	       profile->end_costs[STACK_INFERRED];
}

void profile_free(struct profile *profile)
{
	if (!profile)
		return;
	free(profile->stack_costs);
	array_for_each (metric, &profile->metrics) {
		free(metric->by_location);
		free(metric->by_thread);
	}
	free(profile->metrics.items);
	free(profile->own_costs);
	free(profile->unseen_note);
	free(profile->edges.items);
	free(profile->stack_calls);
	free(profile->thread_costs);
	free(profile->stack_ends);
	free(profile);
}
