// Adds locations and stacks to a recording, each distinct one once.
#pragma once

#include "recording/recording.h"

// Start with all zero but `rec`.
struct stack_builder {
	struct recording *rec;
	ARRAY(struct map) locations; // by module, then address
	struct map children;	     // by parent and location
};

uint32_t stack_builder_location(struct stack_builder *builder, struct location location);
// The stack that continues `parent`, a stack or an enum stack_end, with these innermost-first
// frames.
uint32_t stack_builder_add(struct stack_builder *builder, uint32_t parent,
			   const struct location *frames, size_t count);
void stack_builder_release(struct stack_builder *builder);
