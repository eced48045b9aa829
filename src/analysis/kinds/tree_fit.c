#include "analysis/kinds/tree_fit.h"

#include <math.h>

static const struct node_range *range_at(const struct tree_fit *fit, uint32_t number)
{
	return number ? &fit->ranges.items[number - 1] : NULL;
}

void tree_fit_add_range(struct tree_fit *fit, struct node_set *set, uint32_t start, uint32_t end)
{
	set->first_range =
		array_push(&fit->ranges, (struct node_range){ start, end, set->first_range }) + 1;
}

double tree_fit_sum(const struct tree_fit *fit, const struct node_set *set)
{
	double sum = 0;
	for (const struct node_range *range = range_at(fit, set->first_range); range;
	     range = range_at(fit, range->next))
		for (uint32_t node = range->start; node < range->end; node++)
			sum += fit->costs[node];
	return sum;
}

// From the last set. Returns the largest change of one.
static double scale_sets(struct tree_fit *fit, const struct node_sets *sets, bool may_grow)
{
	// Less than this is nothing, and dividing by it might overflow.
	const double least = 1e-30;
	double largest = 0;
	for (size_t i = sets->count; i--;) {
		const struct node_set *set = &sets->items[i];
		double sum = tree_fit_sum(fit, set), wanted = (double)set->sum;
		if (sum < least || (sum <= wanted && !may_grow))
			continue;
		double factor = wanted / sum;
		for (const struct node_range *range = range_at(fit, set->first_range); range;
		     range = range_at(fit, range->next))
			for (uint32_t node = range->start; node < range->end; node++)
				fit->costs[node] *= factor;
		largest = fmax(largest, fabs(wanted - sum));
	}
	return largest;
}

void tree_fit_solve(struct tree_fit *fit)
{
	enum { FEWEST_ROUNDS = 4, MOST_ROUNDS = 1000, MOST_STEPS = 50 * 1000 * 1000 };
	const double small_change = 0.01;
	uint64_t steps = 1;
	array_for_each (range, &fit->ranges)
		steps += range->end - range->start;
	uint64_t rounds = MIN(MAX(MOST_STEPS / steps, FEWEST_ROUNDS), MOST_ROUNDS);
	scale_sets(fit, &fit->of_nodes, true);
	while (rounds--) {
		double change = scale_sets(fit, &fit->of_subtrees, true);
		if (fmax(change, scale_sets(fit, &fit->of_nodes, true)) < small_change)
			break;
	}
	scale_sets(fit, &fit->of_subtrees, false);
}

void tree_fit_release(struct tree_fit *fit)
{
	free(fit->costs);
	free(fit->ranges.items);
	free(fit->of_nodes.items);
	free(fit->of_subtrees.items);
}
