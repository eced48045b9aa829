// The `shared` object of a Firefox profile: the tables that all its threads refer to.
#pragma once

#include "export/export.h"

// Writes the object. Returns the row of its stack table for each stack, owned by the caller.
uint32_t *firefox_write_shared(struct export_job *job);

// Writes "NAME":[...], with a comma after it. `value` is evaluated for each `i`, and is written as
// null if it is JSON_NULL.
#define JSON_NULL INT64_MIN
#define JSON_COLUMN(out, name, count, value)                        \
	do {                                                        \
		buffer_add_text(&(out)->pending, "\"" name "\":["); \
		for (size_t i = 0; i < (count); i++)                \
			json_add_element(out, i, value);            \
		buffer_add_text(&(out)->pending, "],");             \
	} while (0)

static inline void json_add_element(struct output *out, size_t index, int64_t value)
{
	output_spill(out);
	if (index)
		buffer_add_char(&out->pending, ',');
	if (value == JSON_NULL) {
		buffer_add_text(&out->pending, "null");
		return;
	}
	if (value < 0)
		buffer_add_char(&out->pending, '-');
	buffer_add_decimal(&out->pending, value < 0 ? -value : value);
}
