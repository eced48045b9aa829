// Walks the fields of one protobuf message.
#pragma once

#include "base/array.h"
#include "base/cursor.h"

enum wire_type { WIRE_VARINT = 0, WIRE_FIXED64 = 1, WIRE_BYTES = 2, WIRE_FIXED32 = 5 };

struct proto_field {
	uint64_t number;
	enum wire_type wire;
	uint64_t value;	     // 0 for bytes
	struct cursor bytes; // empty for a number
};

struct number_list {
	uint64_t *items;
	size_t count, capacity;
};

// False at the end, or with `overrun` set at damage.
static inline bool proto_next(struct cursor *c, struct proto_field *out)
{
	if (!cursor_left(c) || c->overrun)
		return false;
	uint64_t key = cursor_varint(c);
	*out = (struct proto_field){ key >> 3, key & 7, 0, cursor_over(NULL, 0) };
	if (out->wire == WIRE_VARINT) {
		out->value = cursor_varint(c);
	} else if (out->wire == WIRE_FIXED64 || out->wire == WIRE_FIXED32) {
		out->value = cursor_unsigned(c, out->wire == WIRE_FIXED64 ? 8 : 4);
	} else if (out->wire == WIRE_BYTES) {
		uint64_t size = cursor_varint(c);
		out->bytes = cursor_over(cursor_bytes(c, size), size);
	} else {
		c->overrun = true;
	}
	return !c->overrun;
}

// The last value of a field, or 0.
static inline uint64_t proto_number(struct cursor message, uint64_t number)
{
	uint64_t value = 0;
	for (struct proto_field field; proto_next(&message, &field);)
		if (field.number == number)
			value = field.value;
	return value;
}

// Replaces the list by the values of a repeated field, packed or not.
static inline void proto_numbers(struct cursor message, uint64_t number, struct number_list *out)
{
	out->count = 0;
	for (struct proto_field field; proto_next(&message, &field);) {
		if (field.number == number && field.wire == WIRE_VARINT)
			array_push(out, field.value);
		while (field.number == number && cursor_left(&field.bytes))
			array_push(out, cursor_varint(&field.bytes));
	}
}
