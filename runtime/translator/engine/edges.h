// The ways into functions that have been taken. The translator's lock guards the tables. What an
// edge says of the program never changes, and can be read without it.
#pragma once

#include "translator/engine/blocks.h"

struct edge {
	uint32_t site, callee; // blocks. A site of 0 is the system; a callee of 0 has no code
	uint32_t function;     // code outside of all functions starts one wherever it is called
	// Blocks overlap and are translated again, so several edges may stand for one instruction's
	// calls of one function. This is the first of them.
	uint32_t original;
	uint32_t via;	       // see struct wire_edge
	uint32_t first_onward; // of the edges whose `via` this is
	bool is_call, is_watched;

	// For edge_code.c.
	bool holds_flags;
	uint8_t has_pads; // a bit for each nesting
	uint32_t link, code, exit, recursion_field;
	uint32_t pad_fields[WIRE_NESTINGS];
};

extern struct edge *edges;

// Further edges go to this image, as after a fork.
void edges_use_image(struct wire_image *next);
bool edges_are_used_up(void);

code_place function_entry(uint32_t function);

// These need the lock.
uint32_t function_of(uint32_t block);
// Makes it quicker to add an edge from this block, if that follows in a moment.
void edges_prefetch(uint32_t site);
uint32_t edge_between(uint32_t site, uint32_t callee);
// The edge that goes on to `callee` from the stub that `via` leads to.
uint32_t edge_through(uint32_t via, uint32_t callee);
// From the system to the code that a signal handler returns to, which is a function of its own.
uint32_t edge_to_restorer(uint32_t restorer);

static inline bool edge_leads_to_stub(uint32_t edge)
{
	return blocks[edges[edge].callee].place == WIRE_IN_STUB;
}

static inline uint8_t edge_stub_length(uint32_t edge)
{
	return edges[edge].via ? blocks[edges[edges[edge].via].callee].length : 0;
}
