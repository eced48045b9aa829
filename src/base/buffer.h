// Growable bytes or text. A zeroed buffer is empty.
#pragma once

#include <stdint.h>

#include "base/array.h"

struct buffer {
	char *items;
	size_t count, capacity;
};

#define AUTO_BUFFER AUTO_ARRAY

static inline void buffer_add(struct buffer *buffer, const void *bytes, size_t size)
{
	if (!size)
		return;
	array_reserve(buffer, buffer->count + size);
	memcpy(buffer->items + buffer->count, bytes, size);
	buffer->count += size;
}

static inline void buffer_add_char(struct buffer *buffer, char c)
{
	array_push(buffer, c);
}

static inline void buffer_add_text(struct buffer *buffer, const char *text)
{
	buffer_add(buffer, text, strlen(text));
}

// Unsigned LEB128.
static inline void buffer_add_varint(struct buffer *buffer, uint64_t value)
{
	array_reserve(buffer, buffer->count + 10);
	for (; value >= 0x80; value >>= 7)
		buffer->items[buffer->count++] = (char)(value | 0x80);
	buffer->items[buffer->count++] = (char)value;
}

// For bulk output, where printf would be most of the cost.
static inline void buffer_add_decimal(struct buffer *buffer, uint64_t value)
{
	size_t length = 1;
	for (uint64_t rest = value; rest >= 10; rest /= 10)
		length++;
	array_reserve(buffer, buffer->count + length);
	for (size_t i = length; i--; value /= 10)
		buffer->items[buffer->count + i] = (char)('0' + value % 10);
	buffer->count += length;
}

void buffer_repeat(struct buffer *buffer, char c, size_t times);
PRINTF_LIKE(2) void buffer_format(struct buffer *buffer, const char *format, ...);
// The contents with a NUL after them, valid until the buffer next grows.
NEVER_NULL char *buffer_text(struct buffer *buffer);
// The same, owned by the caller. Leaves the buffer empty.
NEVER_NULL char *buffer_take_text(struct buffer *buffer);
// Appends a whole file, also one that has no size, as in /proc. Returns 0 or an errno.
int buffer_read_file(struct buffer *buffer, const char *path);
