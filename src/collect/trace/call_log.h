// Writes one thread's calls, and adds up their costs by calling context.
#pragma once

#include "collect/trace/code.h"
#include "recording/calls.h"
#include "recording/writer.h"

// What the logs of all threads share. Start with all zero but the first two.
struct call_tree {
	struct traced_code *code;
	struct writer *writer;
	struct map children; // stacks, by parent and function
	struct buffer payload;
	uint64_t calls, inferred_ends;
};

struct call_context {
	uint32_t stack;
	uint32_t last_function, last_child; // of the last call made from it
	uint64_t calls, self_ns;	    // since they were last written
};

// The first contexts are the roots, as in the table of stacks.
struct call_log {
	struct call_tree *tree;
	uint32_t thread;
	ARRAY(struct call_context) contexts;
	struct map children; // contexts, by parent and function
	uint32_t context;    // that the thread is in
	uint64_t time_ns;    // of the last step
	// The columns of the next chunk, encoded as they come: this is most of the recorder's work.
	struct buffer times, steps;
	size_t rows, room;
	uint64_t encoded_ns, flushed_ns;
};

void call_log_start(struct call_log *log, struct call_tree *tree, uint32_t thread);
// Writes all that was added so far.
void call_log_flush(struct call_log *log);
void call_log_release(struct call_log *log);
void call_tree_release(struct call_tree *tree);

// Times must not go back. The first returns the context of the call.
uint32_t call_log_enter(struct call_log *log, uint64_t time_ns, uint32_t parent, uint32_t function,
			bool is_resumed);
void call_log_step(struct call_log *log, uint64_t time_ns, uint32_t step, uint32_t next_context);

// 0 if the function was never called from there.
static inline uint32_t call_log_find_context(const struct call_log *log,
					     struct call_context *parent, uint32_t parent_id,
					     uint32_t function)
{
	if (parent->last_function == function)
		return parent->last_child;
	uint32_t child = map_get(&log->children, map_pair(parent_id, function));
	if (child) {
		parent->last_function = function;
		parent->last_child = child;
	}
	return child;
}

static inline char *put_varint(char *at, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		*at++ = (char)(value | 0x80);
	*at++ = (char)value;
	return at;
}
