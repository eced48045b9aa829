// Builds a recording of samples from a file that brings its own names. Each function returns the
// row that it made, or the equal one that was there.
#pragma once

#include "base/output.h"
#include "elf/binary.h"
#include "recording/streams.h"

struct named_profile {
	struct recording *rec;
	struct intern_table functions, frames, locations;
	struct map children;
	ARRAY(uint64_t) values; // of the samples, row by row
	size_t column_count;
	int64_t totals[CHUNK_MAX_COLUMNS];
	bool overflows;
	bool weights_are_spans;		 // each sample lasts for its weight, in nanoseconds
	ARRAY(struct binary *) binaries; // by module
};

// Set the recording's metrics before the first sample.
static inline struct named_profile named_profile_init(struct recording *rec)
{
	return (struct named_profile){ rec };
}

uint32_t named_function(struct named_profile *profile, uint32_t module, const char *symbol,
			const char *file, uint32_t line);
uint32_t named_frame(struct named_profile *profile, struct frame frame);
uint32_t named_location(struct named_profile *profile, struct location location, uint32_t frame);
// A location for which the file gives no function.
uint32_t named_bare_location(struct named_profile *profile, struct location location);
uint32_t named_stack(struct named_profile *profile, uint32_t parent, uint32_t location);
// `values` has a number for each column of the stream. Times may count from any moment.
void named_sample(struct named_profile *profile, const uint64_t *values);

// The module's locations will be looked up in this binary, which the profile owns from now on.
void named_profile_use_binary(struct named_profile *profile, uint32_t module,
			      struct binary *binary);
// Demangles the names, symbolizes the modules that have a binary, and writes the finished
// recording.
struct error *named_profile_write(struct named_profile *profile, struct output *out);
void named_profile_release(struct named_profile *profile);
