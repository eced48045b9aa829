// The payload of a chunk of rows: named columns of 64-bit numbers.
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"

enum encoding {
	ENCODING_PLAIN,
	ENCODING_DELTA, // the zigzag difference from the row before
	ENCODING_BACK,	// the row's own `id` minus the value; 0 stays 0
};

enum { CHUNK_MAX_ROWS = 65536, CHUNK_MAX_COLUMNS = 64 };

static inline uint64_t zigzag(uint64_t difference)
{
	return difference << 1 ^ -(difference >> 63);
}

static inline uint64_t unzigzag(uint64_t code)
{
	return code >> 1 ^ -(code & 1);
}

struct column {
	const char *name;
	enum encoding encoding;
	uint64_t *values;
};

// With ENCODING_BACK anywhere, the first column must be `id`.
void columns_encode(struct buffer *out, const struct column *columns, size_t column_count,
		    size_t row_count);

// Zero it first, and reuse it for the next chunk. Names point into the payload.
struct decoded_columns {
	ARRAY(uint64_t) storage;
	struct column columns[CHUNK_MAX_COLUMNS];
	size_t column_count, row_count;
};

// False if the payload is malformed.
bool columns_decode(struct cursor payload, struct decoded_columns *out);
// NULL if there is no such column.
const uint64_t *columns_find(const struct decoded_columns *decoded, const char *name);
void columns_release(struct decoded_columns *decoded);
