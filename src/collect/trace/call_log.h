// Writes one thread's calls, and adds up their costs by calling context.
#pragma once

#include "base/map.h"
#include "recording/calls.h"
#include "recording/writer.h"

// What the logs of all threads share.
struct call_tree {
	struct recording *rec;
	struct writer *writer;
	// Gives the row in the table of locations for the number of a function.
	uint32_t (*locate)(void *context, uint32_t function);
	void *context;
	struct map children; // stacks, by parent and function
	struct buffer payload;
	uint64_t calls, inferred_ends;
	// Inferred ends that a hook revealed. They may be late, so that later calls got a wrong
	// caller.
	uint64_t skipped_hooks;
};

struct call_context {
	uint32_t stack;
	bool is_written;
	uint64_t calls, self_ns; // since they were last written
};

// An entry of a direct-mapped cache in front of `children`. Unlike a search of that map, a lookup
// here takes no branch that is hard to predict.
struct recent_child {
	uint64_t parent_and_function;
	uint32_t context, stack;
};

// The first contexts are the roots, as in the table of stacks.
struct call_log {
	struct call_tree *tree;
	uint32_t thread;
	ARRAY(struct call_context) contexts;
	struct map children; // contexts, by parent and function
	struct recent_child *recent;
	uint32_t recent_mask;
	uint32_t context; // the context that the thread is in
	uint64_t time_ns; // of the last step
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

// Times must never decrease. call_log_enter() returns the context of the call.
uint32_t call_log_enter(struct call_log *log, uint64_t time_ns, uint32_t parent, uint32_t function,
			bool is_resumed);
void call_log_step(struct call_log *log, uint64_t time_ns, uint32_t step, uint32_t next_context);

// Returns NULL if the function was never called from `parent`, which must not be a root.
static inline const struct recent_child *call_log_find_child(const struct call_log *log,
							     uint32_t parent, uint32_t function)
{
	enum { SPREAD = 9 };
	uint64_t key = map_pair(parent, function);
	struct recent_child *recent = &log->recent[(parent * SPREAD + function) & log->recent_mask];
	if (__builtin_expect(recent->parent_and_function == key, true))
		return recent;
	uint32_t context = map_get(&log->children, key);
	if (!context)
		return NULL;
	*recent = (struct recent_child){ key, context, log->contexts.items[context].stack };
	return recent;
}

// Writes a varint and returns its end. Values of up to two bytes are written without a branch, so
// one byte past the end may be overwritten.
static inline char *put_varint(char *at, uint64_t value)
{
	for (; __builtin_expect(value >= 1 << 14, false); value >>= 7)
		*at++ = (char)(value | 0x80);
	uint64_t goes_on = (value + (1 << 14) - 0x80) >> 14;
	uint16_t bytes = value + (value & ~UINT64_C(0x7f)) + (goes_on << 7);
	memcpy(at, &bytes, sizeof(bytes));
	return at + 1 + goes_on;
}
