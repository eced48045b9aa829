// What changed between two profiles of one kind.
#pragma once

#include "analysis/diff/matching.h"
#include "analysis/profile/label_costs.h"
#include "analysis/profile/summary.h"
#include "analysis/profile/tree.h"

struct change {
	uint64_t cost[SIDES];
	uint64_t noise; // how far sampling noise or an estimate's error may move the cost, or 0
};

static inline uint64_t change_size(const struct change *change)
{
	return MAX(change->cost[OLD], change->cost[NEW]) -
	       MIN(change->cost[OLD], change->cost[NEW]);
}

static inline bool change_is_real(const struct change *change)
{
	return change_size(change) > change->noise;
}

struct diff_row {
	const struct label *label;
	struct change self, total;
	uint64_t calls[SIDES];
	bool has_calls[SIDES], total_is_bound;
	bool calls_differ; // and both are known
};

// New costs are scaled to the old sampling rate if the rates differ.
struct diff {
	const struct profile *profiles[SIDES];
	const char *titles[SIDES];
	struct matching matching;
	double scale;
	double noise_per_cost[SIDES]; // what each unit of cost adds to the square of the noise
	bool has_noise, by_total;
	// Where counts have estimates: the errors of both sides together, for a row and for a node.
	uint64_t table_error, tree_error;
	bool lacks_totals; // of functions, on either side
	struct change total;
	// The functions whose own cost, total or calls differ. Real changes come first, largest
	// first.
	ARRAY(struct diff_row) rows;
	struct string_list warnings;
};

// Fails if the two do not measure the same thing.
struct error *diff_check_comparable(const struct profile *const profiles[SIDES]);
// Borrows the profiles and their titles.
void diff_make(const struct profile *const profiles[SIDES], const char *const titles[SIDES],
	       enum name_style names, bool by_total, struct diff *out);
void diff_release(struct diff *diff);

uint64_t diff_scaled(const struct diff *diff, uint64_t new_cost);

// Fails if the totals are estimates, and their errors reach to both sides of the limit.
struct error *diff_check_decidable(const struct profile *const profiles[SIDES],
				   double limit_percent);
// Whether the total fails the gate of gate.h.
bool diff_exceeds(const struct diff *diff, double limit_percent);
// Adds a title, a line for each side, the change, and then the warnings.
void diff_summarize(const struct diff *diff, struct summary *out);

// "+1,234"; and "+1.20%", "new" or "gone".
void diff_add_change(const struct diff *diff, const struct change *change, struct buffer *out);
void diff_add_percent(const struct change *change, struct buffer *out);
// With two decimals, or as many more as it takes to show a digit that is not 0.
void diff_add_signed_percent(double percent, struct buffer *out);

// If one side has no stacks, the tree has none for either.
// Whether they were simulated with other caches, or their costs sum other events.
bool diff_models_differ(const struct profile *const profiles[SIDES]);

static inline bool diff_lacks_callers(const struct diff *diff)
{
	return diff->profiles[OLD]->lacks_callers || diff->profiles[NEW]->lacks_callers;
}
#define FLAT_DIFF_CAVEAT \
	"Not both recordings have stacks, so each function stands alone, without the cost of its calls."

// Both call trees in one. A node's own cost is the larger of the two, so that removed code shows.
// Returns the totals of each node, owned by the caller.
struct change *diff_tree(const struct diff *diff, const struct wrappers *wrappers,
			 struct tree *out);
void diff_find_wrappers(const struct diff *diff, struct wrappers *out);
