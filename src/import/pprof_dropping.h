// A pprof file may name functions, such as those of its allocator, at which its stacks are to end.
#pragma once

#include <regex.h>
#include <stdbool.h>

// A zeroed one drops nothing.
struct dropping {
	regex_t drop, keep;
	bool has_drop, has_keep;
};

// Takes the file's drop_frames and keep_frames. If it cannot read them it drops nothing, and
// returns false.
bool dropping_init(struct dropping *dropping, const char *drop, const char *keep);
bool dropping_drops(const struct dropping *dropping, const char *function);
void dropping_release(struct dropping *dropping);
