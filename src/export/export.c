#include "export/export.h"

#include <fnmatch.h>
#include <strings.h>

#include "analysis/kinds/heap_profile.h"
#include "base/text.h"
#include "export/calls.h"
#include "export/roofline_chart.h"

// The first row whose pattern fits a file name wins.
const struct exporter exporters[] = {
	{ "folded",
	  "one stack for each line, as flame graph tools read it",
	  { "*.folded", "*.collapsed" },
	  folded_write,
	  .sums_stacks = true },
	{ "speedscope",
	  "for speedscope.app",
	  { "*.speedscope.json", "*.speedscope" },
	  speedscope_write,
	  .sums_stacks = true },
	{ "firefox", "for profiler.firefox.com", { "*.json" }, firefox_write, .sums_stacks = true },
	{ "perfetto",
	  "for ui.perfetto.dev",
	  { "*.pftrace", "*.perfetto-trace", "*.perfetto" },
	  perfetto_write,
	  .is_binary = true },
	{ "pprof",
	  "for go tool pprof",
	  { "*.pprof", "*.pb" },
	  pprof_write,
	  .sums_stacks = true,
	  .is_binary = true,
	  .always_gzipped = true },
	{ "html",
	  "a report in one file, for any browser",
	  { "*.html", "*.htm" },
	  html_write,
	  .needs_no_stacks = true },
	{ "svg",
	  "a flame graph that zooms in a browser, or a roofline's chart",
	  { "*.svg" },
	  svg_write,
	  .sums_stacks = true },
	{ "parquet",
	  "one row for each sample, for DuckDB, Spark or polars",
	  { "*.parquet" },
	  parquet_write,
	  .is_binary = true },
	{ "sqlite",
	  "the tables of sear query",
	  { "*.sqlite", "*.sqlite3", "*.db" },
	  sqlite_write,
	  .is_binary = true,
	  .needs_no_stacks = true },
	{ "callgrind",
	  "for KCachegrind and callgrind_annotate",
	  { "*.callgrind", "callgrind.out*", "cg.*.out" },
	  callgrind_write },
	{ 0 },
};

// Where a format can show a kind's detail, another writer takes the place of the one for stacks.
static const struct {
	enum detail detail;
	export_function *of_stacks, *of_detail;
} detail_writers[] = {
	{ DETAIL_LOOPS, svg_write, roofline_chart_write },
	{ DETAIL_CALLS, perfetto_write, perfetto_write_calls },
	{ DETAIL_CALLS, parquet_write, parquet_write_calls },
	{ DETAIL_CALLS, firefox_write, firefox_write_calls },
	{ DETAIL_CALLS, speedscope_write, speedscope_write_calls },
};

static export_function *writer_for(const struct exporter *exporter, const struct kind *kind)
{
	for (size_t i = 0; i < COUNT_OF(detail_writers); i++)
		if (detail_writers[i].detail == kind->detail &&
		    detail_writers[i].of_stacks == exporter->write)
			return detail_writers[i].of_detail;
	return kind->has_stacks || exporter->needs_no_stacks ? exporter->write : NULL;
}

const struct exporter *exporter_named(const char *name)
{
	for (const struct exporter *exporter = exporters; exporter->name; exporter++)
		if (strcasecmp(exporter->name, name) == 0)
			return exporter;
	return NULL;
}

const struct exporter *exporter_for_path(const char *path)
{
	AUTO_FREE char *name = string_copy(path_base_name(path));
	if (text_ends_with_any_case(name, ".gz"))
		name[strlen(name) - strlen(".gz")] = '\0';
	for (const struct exporter *exporter = exporters; exporter->name; exporter++)
		for (size_t i = 0; i < COUNT_OF(exporter->patterns) && exporter->patterns[i]; i++)
			if (fnmatch(exporter->patterns[i], name, FNM_CASEFOLD) == 0)
				return exporter;
	return NULL;
}

bool exporter_has_only_stacks(const struct exporter *exporter)
{
	return exporter->sums_stacks || exporter->write == callgrind_write;
}

struct error *export_recording(const struct exporter *exporter, const struct recording_file *file,
			       const struct export_options *options, struct output *out)
{
	AUTO(profile_drop) struct profile *profile = NULL;
	struct error *err = profile_load(file, &options->filter, &profile);
	return err ?: export_profile(exporter, profile, options, out);
}

struct error *export_profile(const struct exporter *exporter, const struct profile *profile,
			     const struct export_options *options, struct output *out)
{
	AUTO(heap_stand_in_release) struct heap_stand_in shown = { .profile = profile };
	struct error *err =
		exporter_has_only_stacks(exporter) ? heap_stand_in_load(profile, &shown) : NULL;
	if (err)
		return err;
	profile = shown.profile;
	const struct recording_file *file = profile->file;
	export_function *write = writer_for(exporter, profile->kind);
	if (!write)
		return error_advise(
			error_new("%s has no stacks to export as %s", file->path, exporter->name),
			"see what it holds with: sear report");
	if (exporter->write == parquet_write && text_ends_with_any_case(out->path, ".gz"))
		return error_advise(error_new("no program reads gzipped Parquet"),
				    "it is compressed already; leave out the .gz");
	if (exporter->write == parquet_write && heap_is_all_of(profile))
		return error_advise(
			error_new("%s has no calls, and Parquet holds no allocations", file->path),
			"export them as SQLite, or ask with: sear query");
	if (exporter->always_gzipped || text_ends_with_any_case(out->path, ".gz"))
		output_compress(out);
	struct export_job job = { file, file->rec, options, profile, .out = out };
	labels_make(file->rec, BY_FUNCTION, options->names, &job.labels);
	if (exporter->sums_stacks && profile->lacks_callers)
		labels_mark_without_calls(&job.labels);
	err = write(&job);
	labels_release(&job.labels);
	return err ? err : output_end(out);
}
