#include "analysis/kinds/heap_typical.h"

#include "base/sort.h"

void site_histogram_add(struct site_histogram *histogram, uint32_t site, uint64_t value,
			unsigned bits)
{
	unsigned shift = value >> bits ? 64 - __builtin_clzll(value) - bits : 0;
	uint32_t *index =
		map_slot(&histogram->index, map_pair(site, shift << bits | value >> shift));
	if (!*index)
		*index = array_push(&histogram->counts, (struct value_count){ value, 0, site }) + 1;
	histogram->counts.items[*index - 1].count++;
}

void site_histogram_release(struct site_histogram *histogram)
{
	free(histogram->counts.items);
	map_release(&histogram->index);
}

struct median *site_histogram_medians(const struct site_histogram *histogram,
				      const uint32_t *group_of, size_t groups)
{
	struct median *medians = must_zalloc(groups, sizeof(*medians));
	AUTO_FREE uint64_t *totals = must_zalloc(groups, sizeof(*totals));
	AUTO_FREE uint64_t *passed = must_zalloc(groups, sizeof(*passed));
	AUTO_ARRAY struct keyed_list order = { 0 };
	array_for_each (entry, &histogram->counts) {
		totals[group_of[entry->site]] += entry->count;
		array_push(&order, (struct keyed){ entry->value, entry - histogram->counts.items });
	}
	keyed_sort(&order);
	for (size_t i = 0; i < order.count; i++) {
		const struct value_count *entry = &histogram->counts.items[order.items[i].value];
		uint32_t group = group_of[entry->site];
		passed[group] += entry->count;
		medians[group].has_zeros |= !entry->value;
		if (medians[group].is_known || 2 * passed[group] < totals[group])
			continue;
		medians[group].value = entry->value;
		medians[group].is_known = true;
	}
	return medians;
}
