// The formats that a recording can be written in.
#pragma once

#include "analysis/profile.h"
#include "base/output.h"

struct export_options {
	struct filter filter;
	bool fold;
	bool with_threads; // for formats that do not keep threads apart by themselves
};

// Appends to `out`, which the caller finishes.
typedef struct error *export_function(const struct recording_file *file,
				      const struct export_options *options, struct output *out);

struct exporter {
	const char *name, *summary;
	const char *endings[3]; // of file names that mean this format
	export_function *write;
};

extern const struct exporter exporters[]; // ends with a zeroed one

// Both return NULL if there is none.
const struct exporter *exporter_named(const char *name);
const struct exporter *exporter_for_path(const char *path);

export_function folded_write;
