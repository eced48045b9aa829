// Writes Parquet, row by row: dictionaries for text, zstd pages, and no null.
#pragma once

#include "base/intern.h"
#include "base/output.h"

enum parquet_type {
	PARQUET_INT64,
	PARQUET_UINT64,
	PARQUET_UINT32,
	PARQUET_TIMESTAMP, // microseconds since 1970, UTC
	PARQUET_TEXT,
	PARQUET_TEXT_LIST,
	// A map from text to text takes two columns, these two in this order, with one name.
	PARQUET_MAP_KEYS,
	PARQUET_MAP_VALUES,
};

struct parquet_column {
	const char *name;
	enum parquet_type type;
	bool rises; // a 64-bit number that mostly differs little from the row before
};

struct parquet_file;

// Borrows all. Text values are ids in `strings`, which may still grow.
struct parquet_file *parquet_begin(const struct parquet_column *columns, size_t count,
				   const struct intern_table *strings, struct output *out);

// For types that only Arrow has. Borrows the schema, which is serialized and in base64.
void parquet_set_arrow_schema(struct parquet_file *file, const char *schema);

// Give each column its value, then end the row.
void parquet_add_number(struct parquet_file *file, size_t column, int64_t value);
void parquet_add_texts(struct parquet_file *file, size_t column, const uint32_t *ids, size_t count);
void parquet_end_row(struct parquet_file *file);

// Writes the footer and frees the file.
void parquet_end(struct parquet_file *file);
