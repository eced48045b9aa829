// The cost of each stack of a recording, after filters. Every view starts from this.
#pragma once

#include "analysis/profile/kind.h"

// All zero selects everything. Patterns are POSIX extended regular expressions.
struct filter {
	const char *threads, *processes; // names or ids, separated by commas
	uint64_t from_ns, to_ns;
	const char *focus;  // keeps stacks with a matching function
	const char *ignore; // drops them
	// These choose no stacks, but frames in them.
	const char *hide;
	bool hides_inlined;
	bool shows_wrappers; // see wrappers.h
	const char *metric;  // that stands in for the recording's first
};

// A further column, such as cycles.
struct metric {
	const char *name;
	uint64_t *by_location; // of the instruction itself
	uint64_t total;
	uint64_t *by_thread;
	size_t index; // among the recording's
};

// The calls from one instruction to one function, as docs/format.md defines them.
struct edge {
	uint32_t site, callee;
	uint64_t calls, inclusive, outermost;
};

struct profile {
	const struct recording_file *file;
	const struct recording *rec;
	const struct kind *kind;
	struct filter filter;
	uint64_t *stack_costs;	// by stack
	uint64_t *stack_calls;	// by stack, if the kind has calls
	uint64_t *thread_costs; // by thread
	uint8_t *stack_ends;	// by stack: an enum stack_end
	uint64_t end_costs[STACK_END_COUNT];
	uint64_t total;
	uint64_t unfiltered_total;
	size_t metric; // which of the recording's the costs are
	const char *metric_name;
	bool has_time;
	struct kind renamed_kind; // what `kind` is if the recording names another unit
	ARRAY(struct metric) metrics;

	// Only a count has these two fields, and not with --focus, --ignore or a hidden call.
	uint64_t *own_costs;	  // by location
	ARRAY(struct edge) edges; // the same pair may come several times
	// Totals come from the edges, because the stacks lack lines and inline frames, or callers.
	bool totals_by_edges;
	// A count's edges have costs in its further metrics: see STREAM_EDGE_METRICS.
	bool calls_have_metrics;
	bool lacks_callers;  // each stack is one instruction
	bool lacks_totals;   // it has no calls either, so only self costs are known
	bool lumps_contexts; // some stacks end early, in the stand-in function [other calls]
	bool lacks_lines;    // only whole functions have costs
	// If a count's tree is an estimate: by how much a node, or what a filter selects, may be
	// off.
	uint64_t tree_error;
	// How many instructions --focus and --ignore may have missed in inlined functions, and a
	// note that names those, or NULL.
	uint64_t unseen_cost;
	char *unseen_note;
};

// The recording must be symbolized. It and the texts of the filter must outlast the profile.
struct error *profile_load(const struct recording_file *file, const struct filter *filter,
			   struct profile **out);
void profile_free(struct profile *profile);
DEFINE_DROP(profile)

// For a question that needs calls or totals: fails if the profile has only self costs.
struct error *profile_require_totals(const struct profile *profile);

// Whether totals come from the edges. The stacks of a count's further metric are only estimated.
static inline bool profile_uses_edges(const struct profile *profile)
{
	return profile->totals_by_edges || (profile->metric && profile->own_costs);
}

// By how much the cost of a function may be off. With filters, a count's tables come from its tree.
static inline uint64_t profile_table_error(const struct profile *profile)
{
	return profile->lacks_lines ? profile->tree_error : 0;
}

// The same for the total, which hiding frames does not change.
static inline uint64_t profile_total_error(const struct profile *profile)
{
	return profile->filter.focus || profile->filter.ignore ? profile_table_error(profile) : 0;
}

uint64_t profile_cut_cost(const struct profile *profile);

typedef void cost_visitor(void *context, uint64_t time_ns, uint32_t thread, uint32_t stack,
			  uint64_t cost);

// Visits each event that passes the filter, in the order of the file. Load a profile first.
struct error *profile_scan(const struct recording_file *file, const struct filter *filter,
			   cost_visitor *visit, void *context);
// The same for a visitor that ignores the times.
struct error *profile_scan_totals(const struct recording_file *file, const struct filter *filter,
				  cost_visitor *visit, void *context);
