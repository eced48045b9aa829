// Writes Thrift's compact protocol, as far as Parquet's headers need it. Field ids must increase,
// by at most 15 at a time.
#pragma once

#include "base/buffer.h"

enum thrift_type { THRIFT_I32 = 5, THRIFT_I64, THRIFT_TEXT = 8, THRIFT_LIST, THRIFT_STRUCT = 12 };

struct thrift_struct {
	struct buffer *out;
	unsigned last_field;
};

static inline void thrift_field(struct thrift_struct *s, unsigned field, enum thrift_type type)
{
	buffer_add_char(s->out, (char)((field - s->last_field) << 4 | type));
	s->last_field = field;
}

// Numbers are in zigzag form, and ours are never negative.
static inline void thrift_bare_number(struct buffer *out, uint64_t value)
{
	buffer_add_varint(out, value << 1);
}

static inline void thrift_bare_text(struct buffer *out, const char *text)
{
	buffer_add_varint(out, strlen(text));
	buffer_add_text(out, text);
}

static inline void thrift_i32(struct thrift_struct *s, unsigned field, uint32_t value)
{
	thrift_field(s, field, THRIFT_I32);
	thrift_bare_number(s->out, value);
}

static inline void thrift_i64(struct thrift_struct *s, unsigned field, uint64_t value)
{
	thrift_field(s, field, THRIFT_I64);
	thrift_bare_number(s->out, value);
}

static inline void thrift_text(struct thrift_struct *s, unsigned field, const char *text)
{
	thrift_field(s, field, THRIFT_TEXT);
	thrift_bare_text(s->out, text);
}

// The caller then appends the elements without field headers, as with thrift_bare_text().
static inline void thrift_list(struct thrift_struct *s, unsigned field, enum thrift_type element,
			       size_t count)
{
	thrift_field(s, field, THRIFT_LIST);
	buffer_add_char(s->out, (char)(MIN(count, 15) << 4 | element));
	if (count >= 15)
		buffer_add_varint(s->out, count);
}

static inline struct thrift_struct thrift_nest(struct thrift_struct *s, unsigned field)
{
	thrift_field(s, field, THRIFT_STRUCT);
	return (struct thrift_struct){ s->out, 0 };
}

static inline void thrift_end(struct thrift_struct *s)
{
	buffer_add_char(s->out, 0);
}
