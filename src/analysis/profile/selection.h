// A filter resolved against one recording: the times, threads and stacks that it keeps.
#pragma once

#include <regex.h>

#include "analysis/profile/profile.h"

struct selection {
	uint64_t from_ns, to_ns;
	bool *threads, *stacks; // NULL keeps all
};

// Fails on a bad pattern, or on a thread or process that the recording does not have. Release *out
// even then.
struct error *selection_make(const struct recording *rec, const struct filter *filter,
			     struct selection *out);
void selection_release(struct selection *selection);

static inline bool selection_keeps(const struct selection *selection, uint64_t time_ns,
				   uint32_t thread, uint32_t stack)
{
	return time_ns >= selection->from_ns && time_ns < selection->to_ns &&
	       (!selection->threads || selection->threads[thread]) &&
	       (!selection->stacks || selection->stacks[stack]);
}

// Release *out with regfree().
struct error *pattern_compile(const char *pattern, regex_t *out);
bool pattern_matches(const regex_t *pattern, const char *text);
