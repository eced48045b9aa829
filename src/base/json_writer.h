// Writes JSON as it goes, and places all commas, colons and brackets.
//
// sear uses Jansson only for reading: as a writer it would hold a whole export in memory, has no
// unsigned 64-bit numbers, and refuses names that are not UTF-8.
#pragma once

#include <stdbool.h>

#include "base/buffer.h"

// To start, set `out` and `is_compact` and leave the other fields zero. `out` may be emptied
// between any two calls.
struct json_writer {
	struct buffer *out;
	bool is_compact; // no space after a comma or a colon
	bool follows_value, breaks_line;
	unsigned indent;
	uint64_t are_arrays; // a bit for each of up to 64 open containers, the innermost lowest
};

// Everywhere, `key` is NULL for an element of an array and for the outermost value.

void json_open_object(struct json_writer *json, const char *key);
void json_open_array(struct json_writer *json, const char *key);
void json_close(struct json_writer *json);
// Closes the outermost container, and ends the line.
void json_end(struct json_writer *json);

// What comes next, a value or a closing bracket, starts a new line.
static inline void json_break(struct json_writer *json, unsigned indent)
{
	json->breaks_line = true;
	json->indent = indent;
}

void json_add_prefix(struct json_writer *json, const char *key);

// For a value that the caller formats itself: append exactly one JSON value to the returned buffer.
static inline struct buffer *json_start_value(struct json_writer *json, const char *key)
{
	if (key || json->breaks_line || !json->is_compact)
		json_add_prefix(json, key);
	else if (json->follows_value)
		buffer_add_char(json->out, ',');
	json->follows_value = true;
	return json->out;
}

static inline void json_put_null(struct json_writer *json, const char *key)
{
	buffer_add_text(json_start_value(json, key), "null");
}

static inline void json_put_bool(struct json_writer *json, const char *key, bool value)
{
	buffer_add_text(json_start_value(json, key), value ? "true" : "false");
}

static inline void json_put_count(struct json_writer *json, const char *key, uint64_t value)
{
	buffer_add_decimal(json_start_value(json, key), value);
}

static inline void json_put_signed(struct json_writer *json, const char *key, int64_t value)
{
	struct buffer *out = json_start_value(json, key);
	if (value < 0)
		buffer_add_char(out, '-');
	buffer_add_decimal(out, value < 0 ? -(uint64_t)value : (uint64_t)value);
}

// These write null for NULL, or for a value that is not known.
void json_put_text(struct json_writer *json, const char *key, const char *text);
void json_put_count_if(struct json_writer *json, const char *key, bool is_known, uint64_t value);
// With at most that many significant digits.
void json_put_real_if(struct json_writer *json, const char *key, bool is_known, double value,
		      int digits);
// With exactly that many digits after the point.
void json_put_fixed_if(struct json_writer *json, const char *key, bool is_known, double value,
		       int decimals);
// An empty text is null too.
void json_put_nonempty(struct json_writer *json, const char *key, const char *text);

// A whole array. The last argument is a statement that puts the element `i`.
#define JSON_PUT_ARRAY(json, key, count, ...)          \
	do {                                           \
		json_open_array(json, key);            \
		for (size_t i = 0; i < (count); i++) { \
			__VA_ARGS__;                   \
		}                                      \
		json_close(json);                      \
	} while (0)

void json_put_texts(struct json_writer *json, const char *key, char *const *texts, size_t count);
