// What `count`, `lake --count` and `cargo --count` have in common.
#pragma once

#include "cli/shared/collecting.h"
#include "workflow/count.h"

extern const struct flag counting_flags[];

struct counting {
	struct collection collection;
	struct count_settings settings;
	const char *tag; // or NULL, with -o
	double threshold;
};

// Also checks that the results can be written. Release out->collection even if the call fails.
struct error *read_counting(const struct arguments *arguments, struct counting *out);
static inline void counting_release(struct counting *counting)
{
	collection_release(&counting->collection);
}

// Counts, writes the files and prints the summary. Sets the status to exit with.
struct error *count_launch(const struct counting *counting, const struct launch *launch,
			   int *status);
