// Which functions to trace, by their raw or readable names.
#pragma once

#include <regex.h>
#include <stdbool.h>

#include "base/array.h"
#include "base/error.h"
#include "base/map.h"

// A zeroed filter keeps all functions.
struct function_filter {
	ARRAY(regex_t) only, skip;
	bool has_list;
	struct map listed;   // by the hash of a name
	const char *trigger; // or NULL. It is always kept
	uint64_t digest;     // of all patterns and names, in any order
};

struct error *function_filter_add_pattern(struct function_filter *filter, const char *pattern,
					  bool skips);
// One name for each line, alone or as `nm` prints it. # starts a comment.
struct error *function_filter_add_list(struct function_filter *filter, const char *path);
void function_filter_release(struct function_filter *filter);

static inline bool function_filter_chooses(const struct function_filter *filter)
{
	return filter->only.count || filter->has_list;
}

static inline bool function_filter_is_set(const struct function_filter *filter)
{
	return function_filter_chooses(filter) || filter->skip.count || filter->trigger;
}

// The filter's verdict on one function, gathered over all of its names.
struct verdict {
	bool is_chosen, is_skipped, is_trigger;
};

void function_filter_judge(const struct function_filter *filter, const char *symbol,
			   struct verdict *verdict);

static inline bool function_filter_keeps(const struct function_filter *filter,
					 struct verdict verdict)
{
	return verdict.is_trigger ||
	       ((verdict.is_chosen || !function_filter_chooses(filter)) && !verdict.is_skipped);
}
