// `sear export`, as sftrace spells it.
#include "cli/shared/reading.h"
#include "export/export.h"

static const char *const types[] = { "chrome-trace", "pola" };

static const struct flag flags[] = {
	{ "type", 0, "TYPE",
	  "chrome-trace (default): gzipped, for Perfetto; pola: Parquet, with FILE.symtab beside it",
	  .choices = { NAMES_IN(types) } },
	{ "output", 'o', "FILE", "where to write" },
	{ "symbol", 's', "FILE", "accepted and not needed: a recording holds its names" },
	{ "config", 'c', "FILE", "accepted and not used" },
	{ 0 },
};

static struct error *run(const struct arguments *arguments, int *status)
{
	(void)status;
	unsigned is_parquet = false;
	struct export_options options = { .names = read_name_style(arguments) };
	struct error *err = NULL;
	flag_choice(arguments, "type", &is_parquet, &err);
	read_filter_flags(arguments, &options.filter, &err);
	if (!err && !flag_text(arguments, "output"))
		err = error_advise(error_new("there is no file to write"), "name one with -o");
	AUTO(recording_file_drop) struct recording_file *file = NULL;
	AUTO(output_drop) struct output *out = NULL;
	if (!err)
		err = open_operand(arguments, &file);
	if (!err)
		err = open_output_flag(arguments, file, &out);
	if (err)
		return err;
	struct exporter exporter = *exporter_named(is_parquet ? "parquet" : "perfetto");
	exporter.always_gzipped = !is_parquet;
	err = refuse_terminal(&exporter, out) ?: export_recording(&exporter, file, &options, out);
	return err ?: output_finish(out);
}

const struct command convert_command = {
	.name = "convert",
	.usage = "[FILE] [--type pola] -o OUT",
	.summary = "export a trace for Perfetto or polars, as sftrace spells it",
	.details = "`sear export` writes these formats and more.\n"
		   "\n"
		   "Example:\n"
		   "  sear convert profile.sear --type pola -o calls.parquet\n",
	.flag_groups = { flags, filter_flags },
	.reads_recordings = true,
	.max_operands = 1,
	.run = run,
};
