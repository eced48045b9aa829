// Adds locations and stacks to a recording, each distinct one once. A count has a location for
// every instruction, and meets them in order, so neighbours are kept together.
#pragma once

#include "recording/recording.h"

enum { STRETCH_SIZE = 32 };

// Start with all zero but `rec`.
struct stack_index {
	struct recording *rec;
	struct map stretch_ids; // by module and address
	ARRAY(struct stretch { uint32_t locations[STRETCH_SIZE]; }) stretches;
	uint64_t last_key;
	uint32_t last_stretch;
	ARRAY(uint32_t) without_callers; // the stack, by location
	struct map children;		 // by parent and location
};

uint32_t stack_index_location(struct stack_index *index, struct location location);
uint32_t stack_index_child(struct stack_index *index, uint32_t parent, struct location location);
void stack_index_release(struct stack_index *index);
