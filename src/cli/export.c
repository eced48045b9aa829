#include "export/export.h"

#include "cli/reading.h"

static const struct flag flags[] = {
	{ "format", 'f', "FORMAT", "the format to write (default: by the ending of the output)" },
	{ "output", 'o', "FILE", "where to write (default standard output)" },
	{ "threads", 0, NULL, "start each folded stack with its thread" },
	{ 0 },
};

static struct error *choose_exporter(const struct arguments *arguments, const struct exporter **out)
{
	const char *name = flag_text(arguments, "format");
	*out = name ? exporter_named(name)
		    : exporter_for_path(flag_text(arguments, "output") ?: "");
	if (*out)
		return NULL;
	AUTO_BUFFER struct buffer names = { 0 };
	for (const struct exporter *exporter = exporters; exporter->name; exporter++)
		buffer_format(&names, "%s%s", names.count ? ", " : "", exporter->name);
	struct error *err = name ? error_new("there is no export format '%s'", name)
				 : error_new("no export format is given");
	return error_advise(err, "choose one with -f: %s", buffer_text(&names));
}

static struct error *run(const struct arguments *arguments, int *status)
{
	(void)status;
	struct export_options options = { .fold = flag_text(arguments, "fold"),
					  .with_threads = flag_text(arguments, "threads") };
	const struct exporter *exporter;
	struct error *err = choose_exporter(arguments, &exporter);
	read_filter_flags(arguments, &options.filter, &err);
	AUTO(recording_file_drop) struct recording_file *file = NULL;
	AUTO(output_drop) struct output *out = NULL;
	if (!err)
		err = open_operand(arguments, &file);
	if (!err)
		err = open_output_flag(arguments, file, &out);
	if (!err)
		err = exporter->write(file, &options, out);
	return err ? err : output_finish(out);
}

const struct command export_command = {
	.name = "export",
	.usage = "[FILE] -f FORMAT [-o OUT] [FLAGS]",
	.summary = "write a recording in another tool's format",
	.details = "Without FILE, it reads the newest recording in this folder.\n"
		   "\n"
		   "Example:\n"
		   "  sear export -f folded -o stacks.folded\n",
	.flag_groups = { flags, filter_flags },
	.max_operands = 1,
	.run = run,
};
