// A pprof file may name functions, such as those of its allocator, at which its stacks are to end.
#pragma once

#include "base/map.h"
#include "import/automaton.h"

// A zeroed one drops nothing.
struct dropping {
	struct automaton drop, keep;
	struct map verdict_by_name;
};

// Takes the file's drop_frames and keep_frames. If it cannot read them it drops nothing, and
// returns false.
bool dropping_init(struct dropping *dropping, const char *drop, const char *keep);
// `name_id` is the index of a function's name in the file's strings.
bool dropping_drops(struct dropping *dropping, uint64_t name_id, const char *name);
void dropping_release(struct dropping *dropping);
