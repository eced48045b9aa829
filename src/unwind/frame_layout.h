// Works out an unwind rule from machine code alone: from the way on to the function's return, and
// from the way there from its start.
#pragma once

#include "elf/function_starts.h"
#include "unwind/code_paths.h"
#include "unwind/rules.h"

struct layout_query {
	const struct arch *arch;
	struct code_bytes code;
	uint64_t address; // of the next instruction that the frame would run
	bool after_call;
	// Asked only if needed, as the answer is slow to find. NULL if nothing is known of them.
	const struct function_starts *(*find_starts)(void *context);
	void *context;
};

// A RULE_FLAT, or a RULE_NONE if the code leaves any doubt.
struct rule frame_layout_find(const struct layout_query *query);
