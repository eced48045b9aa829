// sear's copy of a thread's calling contexts.
#pragma once

#include "collect/count/thread_counts.h"

enum context_kind { CONTEXT_OF_CALL, CONTEXT_OF_OTHER_CALLS, CONTEXT_OF_BLOCK };

struct context {
	code_place entry; // of its function
	uint32_t parent, first_child, next_sibling;
	uint32_t block; // the site of its call, or the block that it stands for
	enum context_kind kind;
	uint64_t calls, self;
	union {
		uint64_t sampled; // more of its own cost, which is an estimate
		uint64_t iterations;
	};
};

// The root is 0, and a parent comes before its children.
struct context_tree {
	struct context *items;
	size_t count, capacity;
};

// The thread may still be running, so read its counts afterwards.
void context_tree_read(struct context_tree *tree, const struct code_image *image,
		       const struct wire_slot *slot);
// Adds what the thread has counted since it last looked at its shadow stack. Contexts must be by
// function.
void context_tree_complete(struct context_tree *tree, const struct thread_counts *counts,
			   const struct wire_slot *slot);
// Adds a child with no cost.
uint32_t context_tree_add(struct context_tree *tree, uint32_t parent, enum context_kind kind,
			  code_place entry);
