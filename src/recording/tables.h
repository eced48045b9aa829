// Describes the model's tables field by field, so that one writer and one reader serve them all.
#pragma once

#include "recording/columns.h"
#include "recording/recording.h"

// In the order of writing: a table refers only to itself and to those before it.
enum table_id {
	TABLE_FACTS,
	TABLE_ORIGINS,
	TABLE_PROCESSES,
	TABLE_THREADS,
	TABLE_MODULES,
	TABLE_LOCATIONS,
	TABLE_STACKS,
	TABLE_FUNCTIONS,
	TABLE_FRAMES,
	TABLE_LOCATION_FRAMES,
	TABLE_SOURCE_FILES,
	TABLE_COUNT,
	TABLE_STRINGS,
	TABLE_NONE,
};

struct field {
	const char *name;
	enum encoding encoding;
	enum table_id refers_to; // a reference into the field's own table must be to an earlier row
	uint8_t offset, size;
};

enum { TABLE_MAX_FIELDS = 8 };

struct table {
	char tag[5];
	size_t array_offset, row_size, reserved_rows;
	struct field fields[TABLE_MAX_FIELDS + 1]; // ends with a zeroed one
};

extern const struct table tables[TABLE_COUNT];

struct table_rows {
	char *items;
	size_t count, capacity;
};

struct table_rows table_rows(const struct recording *rec, const struct table *table);
void table_extend(struct recording *rec, const struct table *table, size_t count);
// How many rows a reference to `target` may choose from.
uint64_t table_reference_limit(const struct recording *rec, enum table_id target);
