// The rows that answer one question about a profile, ready for any format.
#pragma once

#include "analysis/profile/durations.h"
#include "analysis/profile/label_costs.h"
#include "analysis/profile/tree.h"

struct report_query {
	enum grouping grouping;
	enum name_style names;
	bool as_tree;
	bool by_total;		  // orders a table by total cost, not self cost
	const char *callers;	  // the function whose callers are wanted, or NULL
	const char *callees;	  // the same for what it calls
	const char *match;	  // a pattern that the names of a table's rows must match, or NULL
	size_t top;		  // at most this many rows, or 0
	double min_percent;	  // of the total, for a row to be listed
	double threshold_percent; // a table ends once its self costs make up this much; or 0
	// Adds call durations to a table of a trace's functions, which takes a pass over all calls.
	bool with_durations;
	bool is_for_reading; // so a tree leaves out Lean's wrappers, which data keeps
};

struct report_row {
	const struct label *label;
	struct label_cost cost;
	// In a tree, rows are in depth-first order and roots have depth 0.
	uint32_t depth;
	bool recursive;
	bool is_only_child, is_last_child; // among all children, and among those listed
};

struct report_cell {
	uint64_t value;
	bool is_known, is_bound; // the true value is below a bound
};

// A column that a command adds to a finished report.
struct report_column {
	const char *key;   // in JSON and CSV
	const char *title; // NULL leaves it out of text
	void (*add_text)(struct buffer *out, uint64_t value);
	struct report_cell *cells; // by row; the report owns them
	const char *caveat;	   // a sentence for below the table, or NULL
};

struct report {
	const struct profile *profile;
	struct report_query query;
	struct labels labels;
	struct wrappers wrappers;
	ARRAY(struct report_row) rows;
	size_t rows_left_out;
	// With `callers` or `callees`: the function, and its total.
	const char *subject;
	uint64_t subject_total;
	// In a table of code, or of a count's threads: for each of the profile's metrics, the own
	// cost of each label.
	ARRAY(uint64_t *) metrics;
	ARRAY(struct report_column) columns; // only in a report without metrics
	struct durations *durations;	     // by label, or NULL
};

struct error *report_make(const struct profile *profile, const struct report_query *query,
			  struct report **out);
// Puts a threshold in place of the limits of a table that was made without `match`.
struct error *report_list_up_to(struct report *report, double threshold_percent);

static inline uint64_t report_metric(const struct report *report, const struct report_row *row,
				     size_t metric)
{
	return report->metrics.items[metric][row->label - report->labels.list.items];
}

static inline const struct durations *report_durations(const struct report *report,
						       const struct report_row *row)
{
	return &report->durations[row->label - report->labels.list.items];
}

// Whether its costs come from the call tree, which in a count may be an estimate.
static inline bool report_uses_tree(const struct report *report)
{
	return report->query.as_tree || report->query.grouping == BY_CATEGORY ||
	       (report->query.grouping == BY_MODULE && !report->profile->lumps_contexts &&
		!(report->profile->metric && report->profile->own_costs));
}

// What a report that is a tree cannot show, or NULL.
const char *report_tree_caveat(const struct report *report);

void report_free(struct report *report);
DEFINE_DROP(report)
