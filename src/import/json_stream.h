// Reads a large JSON text value by value, so that only one small tree is in memory at a time. After
// a fault, every call fails.
#pragma once

#include "base/json.h"
#include "import/import.h"

struct json_stream {
	const char *start, *at, *end;
	struct error *fault; // the caller's to free
};

struct json_stream json_stream_of(const struct import_source *source);
// Takes this punctuation if it comes next.
bool json_stream_take(struct json_stream *stream, char mark);
// The same, but its absence is a fault.
bool json_stream_expect(struct json_stream *stream, char mark);
bool json_stream_is_at_end(struct json_stream *stream);
// The next value, owned by the caller, or NULL. All its numbers are reals.
json_t *json_stream_value(struct json_stream *stream);
