// The counters of a `stat` recording: scaled, averaged over its runs, and with ratios between them.
#pragma once

#include "recording/reader.h"

enum counter_unit { UNIT_EVENTS, UNIT_NANOSECONDS, UNIT_BYTES };

struct counter_row {
	// All texts are borrowed from the recording.
	const char *name, *source, *description;
	const char *obstacle; // why it was not counted, if that is known
	enum counter_unit unit;
	// The number of runs that counted it. If 0, the numbers below mean nothing.
	uint32_t runs;
	double value;	// the mean of those runs
	double spread;	// their standard deviation
	double scaling; // time enabled over time running: above 1, the value is an estimate
	// A ratio to another counter, such as 1.5 "per cycle". NULL if there is none.
	const char *info_unit;
	double info;
};

struct counter_table {
	struct counter_row *items;
	size_t count, capacity;
};

struct error *counter_table_load(const struct recording_file *file, struct counter_table *out);

bool counter_is_scaled(const struct counter_row *row);
// "1,234", "1.23 ms" or "1.2 MiB".
void counter_add_value(struct buffer *out, enum counter_unit unit, double value);
