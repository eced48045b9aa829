#include "analysis/report.h"

#include "analysis/find_function.h"
#include "analysis/selection.h"

static void add_row(struct report *report, uint32_t label, uint64_t self, uint64_t total)
{
	if (total)
		array_push(&report->rows,
			   (struct report_row){ &report->labels.list.items[label], self, total });
}

// A label counts towards its total only at its outermost node on each path.
static void add_flat_rows(struct report *report, const struct tree *tree)
{
	struct sums {
		uint64_t self, total;
		uint32_t on_path;
	};
	size_t label_count = report->labels.list.count;
	AUTO_FREE struct sums *sums = must_zalloc(label_count, sizeof(*sums));
	AUTO_ARRAY ARRAY(uint32_t) path = { 0 };
	size_t depth = 0;
	for (uint32_t id = 0; (id = tree_next(tree, id, true, &depth));) {
		const struct tree_node *node = &tree->nodes.items[id];
		while (path.count && path.count >= depth)
			sums[path.items[--path.count]].on_path--;
		array_push(&path, node->label);
		sums[node->label].self += node->self;
		if (sums[node->label].on_path++ == 0)
			sums[node->label].total += node->total;
	}
	for (uint32_t label = 0; label < label_count; label++)
		if (label != LABEL_INFERRED && label != LABEL_CUT)
			add_row(report, label, sums[label].self, sums[label].total);
}

static void add_direct_caller_rows(struct report *report, const struct tree *callers)
{
	size_t label_count = report->labels.list.count;
	AUTO_FREE uint64_t *costs = must_zalloc(label_count, sizeof(*costs));
	array_for_each (node, &callers->nodes)
		costs[node->label] += node->parent ? node->total : 0;
	for (uint32_t label = 0; label < label_count; label++)
		add_row(report, label, 0, costs[label]);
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
		struct report_row row = {
			.label = &report->labels.list.items[node->label],
			.self = report->callee ? 0 : node->self,
			.total = node->total,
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
	int order = strcmp(a->label->name, b->label->name);
	return order ? order : COMPARE(a->label, b->label);
}

static int by_total(const void *left, const void *right)
{
	const struct report_row *a = left;
	const struct report_row *b = right;
	if (a->total != b->total)
		return COMPARE(b->total, a->total);
	return a->self != b->self ? COMPARE(b->self, a->self) : compare_names(a, b);
}

static int by_self(const void *left, const void *right)
{
	const struct report_row *a = left;
	const struct report_row *b = right;
	return a->self != b->self ? COMPARE(b->self, a->self) : by_total(a, b);
}

static struct error *order_and_trim(struct report *report)
{
	const struct report_query *query = &report->query;
	bool total_first = query->by_total || report->callee;
	array_sort(&report->rows, total_first ? by_total : by_self);
	regex_t pattern;
	struct error *err = pattern_compile(query->match ? query->match : "", &pattern);
	if (err)
		return err;
	size_t kept = 0;
	array_for_each (row, &report->rows) {
		if (query->match && !pattern_matches(&pattern, row->label->name))
			continue;
		if ((query->top && kept == query->top) ||
		    !is_large_enough(report, total_first ? row->total : row->self))
			report->rows_left_out++;
		else
			report->rows.items[kept++] = *row;
	}
	report->rows.count = kept;
	regfree(&pattern);
	return NULL;
}

static struct error *add_caller_rows(struct report *report, const struct tree *top_down)
{
	AUTO_FREE bool *wanted = must_zalloc(report->labels.list.count, sizeof(bool));
	struct error *err = find_function(report->profile->rec, &report->labels,
					  report->query.callers, wanted, &report->callee);
	if (err)
		return err;
	AUTO(tree_release) struct tree callers = { 0 };
	tree_callers(top_down, wanted, report->query.as_tree ? SIZE_MAX : 2, &callers);
	report->callee_total = callers.nodes.items[0].total;
	if (report->query.as_tree)
		add_tree_rows(report, &callers);
	else
		add_direct_caller_rows(report, &callers);
	return NULL;
}

static struct error *add_rows(struct report *report)
{
	const struct profile *profile = report->profile;
	if (report->query.grouping == BY_THREAD) {
		for (uint32_t thread = 0; thread < profile->rec->threads.count; thread++)
			add_row(report, LABEL_FIRST_ORDINARY + thread,
				profile->thread_costs[thread], profile->thread_costs[thread]);
		return NULL;
	}
	AUTO(tree_release) struct tree tree = { 0 };
	tree_top_down(profile, &report->labels, true, &tree, NULL);
	if (report->query.callers)
		return add_caller_rows(report, &tree);
	if (report->query.as_tree)
		add_tree_rows(report, &tree);
	else
		add_flat_rows(report, &tree);
	return NULL;
}

struct error *report_make(const struct profile *profile, const struct report_query *query,
			  struct report **out)
{
	AUTO(report_drop) struct report *report = NEW(struct report);
	report->profile = profile;
	report->query = *query;
	labels_make(profile->rec, query->grouping, query->names, &report->labels);
	struct error *err = add_rows(report);
	if (!err && !query->as_tree)
		err = order_and_trim(report);
	if (!err)
		*out = take(&report);
	return err;
}

void report_free(struct report *report)
{
	if (!report)
		return;
	labels_release(&report->labels);
	free(report->rows.items);
	free(report);
}
