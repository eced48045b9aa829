// The stack of a perf sample, from the kernel's chain of addresses or from a copy of the stack.
#pragma once

#include "import/perf_code.h"
#include "recording/stack_builder.h"

struct perf_stacks {
	struct perf_code *code;
	struct stack_builder builder;
	const struct arch *arch; // NULL if copies of stacks cannot be unwound
	ARRAY(struct location) kernel_frames;
	struct walk walk;
};

static inline struct perf_stacks perf_stacks_init(struct recording *rec, struct perf_code *code)
{
	return (struct perf_stacks){ code, stack_builder_init(rec) };
}

uint32_t perf_stacks_add(struct perf_stacks *stacks, const struct perf_record *record,
			 const struct perf_sample *sample, struct address_space *space);
void perf_stacks_release(struct perf_stacks *stacks);
