// The stack of a perf sample, from the kernel's chain of addresses or from a copy of the stack.
#pragma once

#include "import/perf_code.h"
#include "recording/stack_builder.h"

// Start with all zero but the first two.
struct perf_stacks {
	struct perf_code *code;
	struct stack_builder builder;
	const struct arch *arch; // NULL if copies of stacks cannot be unwound
	ARRAY(struct location) kernel_frames;
	struct walk walk;
};

uint32_t perf_stacks_add(struct perf_stacks *stacks, const struct perf_record *record,
			 const struct perf_sample *sample, struct address_space *space);
void perf_stacks_release(struct perf_stacks *stacks);
