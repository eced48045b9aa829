// Regular expressions that come from a file, in the plain part of RE2's syntax. Matching takes time
// in proportion to the pattern's length times the text's. With regexec(), a short pattern can take
// minutes and gigabytes.
#pragma once

#include <stdint.h>

#include "base/array.h"

// A zeroed one matches nothing.
struct automaton {
	ARRAY(struct automaton_state) states;
	uint32_t first, last;
};

// False if it is damaged or long, or has anchors, flags, counts, named classes or more than ASCII.
bool automaton_compile(const char *source, struct automaton *out);
bool automaton_matches_whole(const struct automaton *automaton, const char *text, size_t size);
void automaton_release(struct automaton *automaton);
