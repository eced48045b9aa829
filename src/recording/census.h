// How many threads and processes ran. The tables have more rows than that, since an exec starts new
// ones, and some stand only for time without samples.
#pragma once

#include "recording/recording.h"

struct census {
	uint64_t threads, processes;
};

struct census recording_census(const struct recording *rec);
