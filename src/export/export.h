// The formats that a recording can be written in.
#pragma once

#include "analysis/diff/diff.h"
#include "base/output.h"
#include "symbols/source_search.h"

struct export_options {
	struct filter filter;
	enum name_style names;
	bool with_threads; // for formats that do not keep threads apart by themselves
	const struct source_search *sources; // if source text is to go into a page
};

// What every format starts from. The labels are by function.
struct export_job {
	const struct recording_file *file;
	struct recording *rec;
	const struct export_options *options;
	const struct profile *profile;
	struct labels labels;
	struct output *out;
};

typedef struct error *export_function(struct export_job *job);

struct exporter {
	const char *name, *summary;
	const char *patterns[4]; // of the file names that mean this format
	export_function *write;
	bool is_binary;
	bool needs_no_stacks;
	bool sums_stacks;    // its viewers get totals by adding up stacks
	bool always_gzipped; // other formats are gzipped if the output's name ends in .gz
};

extern const struct exporter exporters[]; // ends with a zeroed one

// Both return NULL if there is none.
const struct exporter *exporter_named(const char *name);
const struct exporter *exporter_for_path(const char *path);

// Whether the format has no place for a heap, other than as the costs of its stacks.
bool exporter_has_only_stacks(const struct exporter *exporter);

// Writes the whole export. The caller still has to finish or publish `out`.
struct error *export_recording(const struct exporter *exporter, const struct recording_file *file,
			       const struct export_options *options, struct output *out);

// The same for a profile that is loaded already, with the filter of the options.
struct error *export_profile(const struct exporter *exporter, const struct profile *profile,
			     const struct export_options *options, struct output *out);

export_function callgrind_write, firefox_write, folded_write, html_write, parquet_write,
	perfetto_write, pprof_write, speedscope_write, sqlite_write, svg_write;

void svg_write_diff(const struct diff *diff, struct output *out);
struct error *html_write_diff(const struct diff *diff, struct output *out);
