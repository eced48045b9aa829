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
	uint64_t calls, self_ns; // since they were last written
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

void call_log_make_room(struct call_log *log);
uint32_t call_log_add_context(struct call_log *log, uint32_t parent, uint32_t function);

static inline void add_reserved_varint(struct buffer *buffer, uint64_t value)
{
	char *at = buffer->items + buffer->count;
	for (; value >= 0x80; value >>= 7)
		*at++ = (char)(value | 0x80);
	*at++ = (char)value;
	buffer->count = at - buffer->items;
}

// Times must not go back.
static inline void call_log_step(struct call_log *log, uint64_t time_ns, uint32_t step,
				 uint32_t next_context)
{
	if (log->rows == log->room)
		call_log_make_room(log);
	log->rows++;
	log->contexts.items[log->context].self_ns += time_ns - log->time_ns;
	log->context = next_context;
	uint64_t delay_ns = time_ns - log->encoded_ns;
	log->time_ns = log->encoded_ns = time_ns;
	add_reserved_varint(&log->times, delay_ns << 1);
	add_reserved_varint(&log->steps, step);
}

// Returns the context of the call.
static inline uint32_t call_log_enter(struct call_log *log, uint64_t time_ns, uint32_t parent,
				      uint32_t function, bool is_resumed)
{
	uint32_t context = map_get(&log->children, map_pair(parent, function))
				   ?: call_log_add_context(log, parent, function);
	if (is_resumed)
		call_log_step(log, time_ns, STEP_RESUME, log->context);
	log->contexts.items[context].calls += !is_resumed;
	call_log_step(log, time_ns, log->contexts.items[context].stack, context);
	return context;
}
