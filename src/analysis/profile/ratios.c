#include "analysis/profile/ratios.h"

#include "analysis/profile/metrics.h"

struct ratios ratios_of(const struct profile *profile)
{
	static const struct {
		const char *part, *whole;
		struct ratio ratio;
	} known[MAX_RATIOS] = {
		{ "instructions", "cycles", { "ipc", "IPC", "instructions per cycle", false } },
		{ "llc_misses",
		  "llc_references",
		  { "cache_miss_rate", "Cache miss", "of cache requests miss", true } },
		{ "branch_misses",
		  "branches",
		  { "branch_miss_rate", "Branch miss", "of branches are mispredicted", true } },
	};
	struct ratios ratios = { 0 };
	for (size_t i = 0; i < MAX_RATIOS; i++) {
		const struct metric *part = metric_named(profile, known[i].part);
		const struct metric *whole = metric_named(profile, known[i].whole);
		if (!part || !whole)
			continue;
		struct ratio *ratio = &ratios.items[ratios.count++];
		*ratio = known[i].ratio;
		ratio->part = part - profile->metrics.items;
		ratio->whole = whole - profile->metrics.items;
	}
	return ratios;
}

void ratio_add_text(const struct ratio *ratio, uint64_t part, uint64_t whole, struct buffer *out)
{
	if (whole && ratio->is_share)
		buffer_format(out, "%.1f%%", 100 * (double)part / (double)whole);
	else if (whole)
		buffer_format(out, "%.2f", (double)part / (double)whole);
}
