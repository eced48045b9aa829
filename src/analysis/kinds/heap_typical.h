// The median size and lifetime of the blocks of any group of sites.
#pragma once

#include <stdbool.h>

#include "base/array.h"
#include "base/map.h"

// Counts values that are nearly equal together, so that it grows with the sites and not the blocks.
struct site_histogram {
	ARRAY(struct value_count {
		uint64_t value; // the first of those that are counted here
		uint64_t count;
		uint32_t site;
	})
	counts;
	struct map index; // by site and rounded value, plus one
};

// The leading bits of a value that tell it from others.
enum { SIZE_BITS = 16, LIFETIME_BITS = 5 };

void site_histogram_add(struct site_histogram *histogram, uint32_t site, uint64_t value,
			unsigned bits);
void site_histogram_release(struct site_histogram *histogram);

struct median {
	uint64_t value;
	bool is_known, has_zeros;
};

// Returns one for each group, owned by the caller. `group_of` is by site.
struct median *site_histogram_medians(const struct site_histogram *histogram,
				      const uint32_t *group_of, size_t groups);
