// Adds locations and stacks to a recording, each distinct one once.
#pragma once

#include "recording/recording.h"

// A count adds a location for every instruction, in order. So ids are kept by stretches of
// consecutive addresses, and those by districts, which few lookups need to find through the hash.
enum { STRETCH_SIZE = 16, DISTRICT_SIZE = 256 };

// While its locations have consecutive ids in the order of their addresses, it needs no list.
struct stretch {
	uint32_t first; // id, or the index of its list
	uint16_t used;	// a bit for each address
	uint8_t count;
	bool has_list;
};

struct district {
	struct stretch stretches[DISTRICT_SIZE / STRETCH_SIZE];
};

struct stretch_list {
	uint32_t ids[STRETCH_SIZE];
};

struct stack_builder {
	struct recording *rec;
	ARRAY(struct map) district_ids; // by module, then address; from 1
	ARRAY(struct district) districts;
	ARRAY(struct stretch_list) lists;
	struct location last_start;
	uint32_t last_district;
	ARRAY(uint32_t) without_callers; // the stack, by location
	struct map children;		 // by parent and location
};

static inline struct stack_builder stack_builder_init(struct recording *rec)
{
	return (struct stack_builder){ rec };
}

uint32_t stack_builder_location(struct stack_builder *builder, struct location location);
// The same as stack_builder_add(), for one frame.
uint32_t stack_builder_child(struct stack_builder *builder, uint32_t parent, struct location frame);
// The same, for a frame that has its id.
uint32_t stack_builder_node(struct stack_builder *builder, struct stack_node node);
// The stack that continues `parent`, a stack or an enum stack_end, with these innermost-first
// frames.
uint32_t stack_builder_add(struct stack_builder *builder, uint32_t parent,
			   const struct location *frames, size_t count);
void stack_builder_release(struct stack_builder *builder);
