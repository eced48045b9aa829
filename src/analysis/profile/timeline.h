// The samples of a recording by thread and time, for formats that cannot take them in file order.
#pragma once

#include "analysis/profile/profile.h"

struct timeline_sample {
	uint64_t time_ns;
	uint32_t stack;
	uint64_t weight;
};

struct timeline_thread {
	struct timeline_sample *items;
	size_t count, capacity;
};

struct timeline {
	struct timeline_thread *items; // by the thread's row
	size_t count, capacity;
};

// Release *out even if the call fails.
struct error *timeline_load(const struct profile *profile, struct timeline *out);
void timeline_release(struct timeline *timeline);
