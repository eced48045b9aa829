// Ratios between two metrics of a sampled profile, such as instructions per cycle.
#pragma once

#include "analysis/profile/profile.h"

enum { MAX_RATIOS = 3 };
// With fewer samples of its own, a row's ratios are mostly those of the code that ran before it.
enum { LEAST_SAMPLES_FOR_RATIO = 5 };

struct ratio {
	const char *key, *title; // for programs, and for the head of a column
	const char *phrase;	 // after the number, in a sentence
	bool is_share;
	size_t part, whole; // indexes into the profile's metrics
};

struct ratios {
	struct ratio items[MAX_RATIOS];
	size_t count;
};

// The ratios for which the profile has both metrics.
struct ratios ratios_of(const struct profile *profile);
// "1.23" or "4.5%". It adds nothing if `whole` is 0.
void ratio_add_text(const struct ratio *ratio, uint64_t part, uint64_t whole, struct buffer *out);
