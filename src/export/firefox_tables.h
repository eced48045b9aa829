// The `shared` object of a Firefox profile: the tables that all its threads refer to.
#pragma once

#include "base/json_writer.h"
#include "export/export.h"

// Writes that member. Returns the row of its stack table for each stack, owned by the caller.
uint32_t *firefox_write_shared(struct export_job *job, struct json_writer *json);

// Writes a column of a table. `value` is evaluated for each `i`, and may be NO_VALUE for null.
#define NO_VALUE INT64_MIN
#define PUT_COLUMN(job, json, name, count, value) \
	JSON_PUT_ARRAY(json, name, count, put_cell(job, json, value))

static inline void put_cell(const struct export_job *job, struct json_writer *json, int64_t value)
{
	output_spill(job->out);
	if (value == NO_VALUE)
		json_put_null(json, NULL);
	else
		json_put_signed(json, NULL, value);
}

// A table without rows. The names of its columns end with NULL.
void firefox_put_empty_table(struct json_writer *json, const char *name,
			     const char *const *columns);
