#include "analysis/profile/report.h"

#include "analysis/profile/call_graph.h"
#include "analysis/profile/categories.h"
#include "analysis/profile/declarations.h"
#include "analysis/profile/find_function.h"
#include "analysis/profile/metrics.h"

static void add_rows_of(struct report *report, const struct label_cost *costs)
{
	for (uint32_t label = 0; label < report->labels.list.count; label++)
		if (costs[label].total || costs[label].calls)
			array_push(&report->rows,
				   (struct report_row){ &report->labels.list.items[label],
							costs[label] });
}

static bool is_large_enough(const struct report *report, uint64_t cost)
{
	return (double)cost * 100 >= report->query.min_percent * (double)report->profile->total;
}

static void add_tree_rows(struct report *report, const struct tree *tree)
{
	const struct tree_node *nodes = tree->nodes.items;
	size_t depth = 0;
	for (uint32_t id = 0; (id = tree_next(tree, id, true, &depth));) {
		const struct tree_node *node = &nodes[id];
		if (!is_large_enough(report, node->total) ||
		    (report->query.top && report->rows.count == report->query.top)) {
			report->rows_left_out++;
			continue;
		}
		uint32_t next = node->next_sibling;
		report->labels.list.items[node->label].name =
			wrappers_name(&report->wrappers, &report->labels, node->label);
		struct report_row row = {
			.label = &report->labels.list.items[node->label],
			.cost = { report->subject ? 0 : node->self, node->total,
				  tree_calls(tree, id), tree_calls(tree, id) > 0 },
			.depth = depth - 1,
			.recursive = node->recursive && report->query.grouping != BY_MODULE,
			.is_last_child = !next || !is_large_enough(report, nodes[next].total),
		};
		row.is_only_child = row.is_last_child && nodes[node->parent].first_child == id;
		array_push(&report->rows, row);
	}
}

static int compare_names(const struct report_row *a, const struct report_row *b)
{
	int order = strcmp(a->label->name, b->label->name)
			    ?: strcmp(a->label->module ?: "", b->label->module ?: "");
	return order ? order : COMPARE(a->label, b->label);
}

static int by_total(const void *left, const void *right)
{
	const struct report_row *a = left;
	const struct report_row *b = right;
	if (a->cost.total != b->cost.total)
		return COMPARE(b->cost.total, a->cost.total);
	return a->cost.self != b->cost.self ? COMPARE(b->cost.self, a->cost.self)
					    : compare_names(a, b);
}

static int by_self(const void *left, const void *right)
{
	const struct report_row *a = left;
	const struct report_row *b = right;
	return a->cost.self != b->cost.self ? COMPARE(b->cost.self, a->cost.self) : by_total(a, b);
}

static bool puts_total_first(const struct report *report)
{
	return report->query.by_total || report->subject;
}

// Without `match` it keeps the first rows, and the others stay in place behind them.
static struct error *trim(struct report *report)
{
	const struct report_query *query = &report->query;
	bool total_first = puts_total_first(report);
	regex_t pattern;
	struct error *err = pattern_compile(query->match ? query->match : "", &pattern);
	if (err)
		return err;
	size_t kept = 0;
	uint64_t listed = 0;
	array_for_each (row, &report->rows) {
		if (query->match && !pattern_matches(&pattern, row->label->name))
			continue;
		if ((query->top && kept == query->top) ||
		    !is_large_enough(report, total_first ? row->cost.total : row->cost.self) ||
		    (query->threshold_percent &&
		     (double)listed * 100 >=
			     query->threshold_percent * (double)report->profile->total)) {
			report->rows_left_out++;
			continue;
		}
		listed += row->cost.self;
		report->rows.items[kept++] = *row;
	}
	report->rows.count = kept;
	regfree(&pattern);
	return NULL;
}

static void add_callers_from_tree(struct report *report, const bool *wanted)
{
	AUTO(tree_release) struct tree top_down = { 0 };
	AUTO(tree_release) struct tree callers = { 0 };
	for (size_t id = 0; report->wrappers.is_left_out && id < report->labels.list.count; id++)
		if (wanted[id]) {
			report->wrappers.is_left_out[id] = false;
			free(take(&report->wrappers.plain_names.items[id]));
		}
	tree_without_wrappers(report->profile, &report->labels, &report->wrappers, &top_down);
	tree_callers(&top_down, wanted, !report->query.as_tree, &callers);
	report->subject_total = callers.nodes.items[0].total;
	if (report->query.as_tree) {
		add_tree_rows(report, &callers);
		return;
	}
	AUTO_FREE struct label_cost *costs = must_zalloc(report->labels.list.count, sizeof(*costs));
	array_for_each (node, &callers.nodes)
		costs[node->label].total += node->parent ? node->total : 0;
	add_rows_of(report, costs);
}

static void add_neighbours(struct report *report, const bool *wanted)
{
	const struct labels *labels = &report->labels;
	AUTO_FREE struct label_cost *costs = label_costs_make(report->profile, labels);
	AUTO_ARRAY struct call_graph graph = { 0 };
	call_graph_make(report->profile, labels, costs, &graph);
	AUTO_FREE struct label_cost *rows = must_zalloc(labels->list.count, sizeof(*rows));
	bool upwards = report->query.callers;
	uint64_t shares = 0;
	array_for_each (arc, &graph) {
		if (!wanted[upwards ? arc->callee : arc->caller])
			continue;
		struct label_cost *row = &rows[upwards ? arc->caller : arc->callee];
		row->total += upwards ? arc->share : arc->inclusive;
		row->is_bound |= upwards ? arc->share_is_bound : arc->inclusive_is_bound;
		row->calls += arc->calls;
		row->has_calls |= arc->has_calls;
		shares += arc->share;
	}
	for (size_t label = 0; label < labels->list.count; label++)
		report->subject_total += wanted[label] ? costs[label].total : 0;
	// The totals of a function's lines overlap, so their sum would be too large.
	if (labels->grouping == BY_LINE)
		report->subject_total = shares;
	add_rows_of(report, rows);
}

static struct error *add_rows_around_subject(struct report *report)
{
	const struct report_query *query = &report->query;
	AUTO_FREE bool *wanted = must_zalloc(report->labels.list.count, sizeof(bool));
	struct error *err =
		find_function(report->profile->rec, &report->labels,
			      query->callers ?: query->callees, wanted, &report->subject);
	if (err)
		return err;
	if (query->as_tree || (query->grouping == BY_LINE && !profile_uses_edges(report->profile)))
		add_callers_from_tree(report, wanted);
	else
		add_neighbours(report, wanted);
	return NULL;
}

static void add_category_costs(const struct profile *profile, struct label_cost *costs)
{
	AUTO_FREE uint8_t *categories = categorize_stacks(profile->rec);
	for (uint32_t id = 0; id < profile->rec->stacks.count; id++) {
		if (!profile->stack_costs[id])
			continue;
		struct label_cost *cost =
			&costs[label_of_category(profile->rec, id, categories[id])];
		cost->total = cost->self += profile->stack_costs[id];
	}
}

static uint32_t label_of_thread(const struct report *report, uint32_t thread)
{
	return LABEL_FIRST_ORDINARY + (report->query.grouping == BY_PROCESS
					       ? report->profile->rec->threads.items[thread].process
					       : thread);
}

static uint64_t *sum_by_thread(const struct report *report, const struct metric *metric)
{
	uint64_t *sums = must_zalloc(report->labels.list.count, sizeof(*sums));
	for (uint32_t id = 0; id < report->profile->rec->threads.count; id++)
		sums[label_of_thread(report, id)] += metric->by_thread[id];
	return sums;
}

// Threads, processes, categories, declarations and instructions hold nothing but their own cost.
static struct label_cost *own_costs(const struct report *report)
{
	const struct recording *rec = report->profile->rec;
	struct label_cost *costs = must_zalloc(report->labels.list.count, sizeof(*costs));
	enum grouping grouping = report->query.grouping;
	if (grouping == BY_CATEGORY) {
		add_category_costs(report->profile, costs);
		return costs;
	}
	if (grouping == BY_DECLARATION) {
		declaration_costs_add(report->profile, &report->labels, costs);
		return costs;
	}
	AUTO_FREE uint64_t *by_location =
		grouping == BY_INSTRUCTION ? profile_location_costs(report->profile) : NULL;
	for (size_t id = 0; id < (by_location ? rec->locations.count : rec->threads.count); id++) {
		struct label_cost *cost = &costs[by_location ? LABEL_FIRST_ORDINARY + id
							     : label_of_thread(report, id)];
		cost->total = cost->self +=
			by_location ? by_location[id] : report->profile->thread_costs[id];
	}
	return costs;
}

// Without stacks there is no tree to draw. Each function is then a root, with its true total.
static void add_lone_rows(struct report *report)
{
	AUTO_FREE struct label_cost *costs = label_costs_make(report->profile, &report->labels);
	add_rows_of(report, costs);
	array_sort(&report->rows, by_total);
	size_t kept = 0;
	array_for_each (row, &report->rows) {
		row->is_only_child = row->is_last_child = true;
		kept += is_large_enough(report, row->cost.total);
	}
	kept = MIN(kept, report->query.top ?: kept);
	report->rows_left_out = report->rows.count - kept;
	report->rows.count = kept;
}

static struct error *check_query(const struct profile *profile, const struct report_query *query)
{
	bool wants_lines = query->grouping == BY_LINE || query->grouping == BY_INSTRUCTION;
	if (wants_lines && (profile->lacks_lines || (query->as_tree && profile->totals_by_edges)))
		return error_advise(
			error_new("%s has lines, but not for each stack", profile->file->path),
			"leave out --tree, --focus, --ignore and --hide, or report by function");
	if (query->grouping == BY_DECLARATION && !recording_has_declarations(profile->rec))
		return error_advise(
			error_new("%s has no Lean declarations", profile->file->path),
			"they come from samples of Lean checking a file, as in: sear record -- lean File.lean");
	if (profile->lacks_totals &&
	    ((query->as_tree && profile->lacks_callers) || query->callers || query->callees ||
	     (query->by_total && !query->as_tree)))
		return profile_require_totals(profile);
	if (query->as_tree && query->callers && profile->lacks_callers)
		return error_advise(
			error_new("%s has calls but no stacks, so it knows only direct callers",
				  profile->file->path),
			"leave out --tree");
	return NULL;
}

static struct error *add_rows(struct report *report)
{
	const struct profile *profile = report->profile;
	const struct report_query *query = &report->query;
	if (query->callers || query->callees)
		return add_rows_around_subject(report);
	if (query->as_tree && profile->lacks_callers) {
		add_lone_rows(report);
		return NULL;
	}
	if (query->as_tree) {
		AUTO(tree_release) struct tree tree = { 0 };
		tree_without_wrappers(profile, &report->labels, &report->wrappers, &tree);
		add_tree_rows(report, &tree);
		return NULL;
	}
	bool is_of_frames = query->grouping < BY_THREAD;
	AUTO_FREE struct label_cost *costs =
		is_of_frames ? label_costs_make(profile, &report->labels) : own_costs(report);
	bool is_of_lean_lines =
		query->grouping == BY_LINE && recording_has_declarations(profile->rec);
	if (is_of_lean_lines)
		declaration_lines_take_self(profile, &report->labels, costs);
	add_rows_of(report, costs);
	if ((is_of_frames && !is_of_lean_lines) || query->grouping == BY_INSTRUCTION)
		array_for_each (metric, &profile->metrics)
			array_push(&report->metrics, sum_by_label(profile->rec, &report->labels,
								  metric->by_location));
	if ((query->grouping == BY_THREAD || query->grouping == BY_PROCESS) && profile->own_costs)
		array_for_each (metric, &profile->metrics)
			array_push(&report->metrics, sum_by_thread(report, metric));
	return NULL;
}

struct error *report_make(const struct profile *profile, const struct report_query *query,
			  struct report **out)
{
	AUTO(report_drop) struct report *report = NEW(struct report);
	report->profile = profile;
	report->query = *query;
	labels_make(profile->rec, query->grouping, query->names, &report->labels);
	if (query->as_tree && query->is_for_reading)
		wrappers_find(profile, &report->labels, &report->wrappers);
	struct error *err = check_query(profile, query) ?: add_rows(report);
	if (!err && !query->as_tree) {
		array_sort(&report->rows, puts_total_first(report) ? by_total : by_self);
		err = trim(report);
	}
	if (!err && query->with_durations && profile->kind->detail == DETAIL_CALLS &&
	    query->grouping == BY_FUNCTION && !query->as_tree && !report->subject)
		err = durations_load(profile, &report->labels, &report->durations);
	if (!err)
		*out = take(&report);
	return err;
}

struct error *report_list_up_to(struct report *report, double threshold_percent)
{
	report->rows.count += report->rows_left_out;
	report->rows_left_out = report->query.top = 0;
	report->query.min_percent = 0;
	report->query.threshold_percent = threshold_percent;
	return trim(report);
}

const char *report_tree_caveat(const struct report *report)
{
	// With filters, the head of a table says so already.
	if (!report->query.as_tree)
		return report->profile->own_costs &&
				       summary_estimates_callers(report->profile,
								 report_uses_tree(report))
			       ? summary_callers_caveat(report->profile)
			       : NULL;
	if (report->profile->lacks_callers)
		return "This recording has calls but no stacks, so each function stands alone, and the totals overlap. --callers and --callees show the calls.";
	return summary_tree_caveat(report->profile);
}

void report_free(struct report *report)
{
	if (!report)
		return;
	labels_release(&report->labels);
	wrappers_release(&report->wrappers);
	array_for_each (values, &report->metrics)
		free(*values);
	free(report->metrics.items);
	array_for_each (column, &report->columns)
		free(column->cells);
	free(report->columns.items);
	free(report->durations);
	free(report->rows.items);
	free(report);
}
