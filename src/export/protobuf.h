// Writes protocol buffers. A nested message is built in a buffer of its own and then added.
#pragma once

#include "base/buffer.h"

static inline void pb_number(struct buffer *message, unsigned field, uint64_t value)
{
	buffer_add_varint(message, field << 3);
	buffer_add_varint(message, value);
}

static inline void pb_bytes(struct buffer *message, unsigned field, const void *bytes, size_t size)
{
	buffer_add_varint(message, field << 3 | 2);
	buffer_add_varint(message, size);
	buffer_add(message, bytes, size);
}

// Adds a message or packed numbers, and empties `inner` for its next use.
static inline void pb_nest(struct buffer *message, unsigned field, struct buffer *inner)
{
	pb_bytes(message, field, inner->items, inner->count);
	inner->count = 0;
}
