// Reads little-endian bytes that may be damaged. A read past the end yields zero and sets
// `overrun`, so that one check covers several fields.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "sear needs a little-endian host");

struct cursor {
	const uint8_t *at, *end;
	bool overrun;
};

static inline struct cursor cursor_over(const void *bytes, size_t size)
{
	const uint8_t *start = bytes ? bytes : (const void *)"";
	return (struct cursor){ start, start + (bytes ? size : 0), false };
}

static inline size_t cursor_left(const struct cursor *c)
{
	return c->end - c->at;
}

// The next `size` bytes, or NULL.
static inline const void *cursor_bytes(struct cursor *c, uint64_t size)
{
	if (size > cursor_left(c)) {
		c->at = c->end;
		c->overrun = true;
		return NULL;
	}
	c->at += size;
	return c->at - size;
}

// An unsigned number of 1 to 8 bytes.
static inline uint64_t cursor_unsigned(struct cursor *c, size_t size)
{
	uint64_t value = 0;
	const void *bytes = cursor_bytes(c, size);
	if (bytes)
		memcpy(&value, bytes, size);
	return value;
}

static inline uint8_t cursor_u8(struct cursor *c)
{
	return cursor_unsigned(c, 1);
}

static inline uint32_t cursor_u32(struct cursor *c)
{
	return cursor_unsigned(c, 4);
}

static inline uint64_t cursor_u64(struct cursor *c)
{
	return cursor_unsigned(c, 8);
}

// Unsigned LEB128.
static inline uint64_t cursor_varint(struct cursor *c)
{
	uint64_t value = 0;
	for (unsigned shift = 0; shift < 64 && c->at < c->end; shift += 7) {
		uint8_t byte = *c->at++;
		value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return value;
	}
	c->overrun = true;
	return 0;
}

// A NUL-terminated string, or "" if the NUL is missing.
static inline const char *cursor_text(struct cursor *c)
{
	const char *text = cursor_bytes(c, strnlen((const char *)c->at, cursor_left(c)) + 1);
	return text ? text : "";
}
