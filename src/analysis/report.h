// The rows that answer one question about a profile, ready for any format.
#pragma once

#include "analysis/tree.h"

struct report_query {
	enum grouping grouping;
	enum name_style names;
	bool as_tree;
	bool by_total;	     // orders a table by total cost, not self cost
	const char *callers; // the function whose callers are wanted, or NULL
	const char *match;   // a pattern that the names of a table's rows must match, or NULL
	size_t top;	     // at most this many rows, or 0
	double min_percent;  // of the total, for a row to be listed
};

struct report_row {
	const struct label *label;
	uint64_t self, total;
	// In a tree, rows are in depth-first order and roots have depth 0.
	uint32_t depth;
	bool recursive;
	bool is_only_child, is_last_child; // among all children, and among those listed
};

struct report {
	const struct profile *profile;
	struct report_query query;
	struct labels labels;
	ARRAY(struct report_row) rows;
	size_t rows_left_out;
	// With `callers`: the function, and the cost of the stacks that hold it.
	const char *callee;
	uint64_t callee_total;
};

struct error *report_make(const struct profile *profile, const struct report_query *query,
			  struct report **out);
void report_free(struct report *report);
DEFINE_DROP(report)
