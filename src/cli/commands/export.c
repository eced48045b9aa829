#include "export/export.h"

#include "analysis/kinds/heap_profile.h"
#include "cli/shared/reading.h"
#include "cli/shared/source_flags.h"

static const struct flag flags[] = {
	{ "format", 'f', "FORMAT", "the format to write (default: by the ending of the output)",
	  .choices = { .more = exporter_name_at } },
	OUTPUT_FLAG,
	{ "threads", 0, NULL, "start each folded stack with its thread" },
	{ "source", 0, NULL, "put the text of the lines that have a cost into an HTML report" },
	{ 0 },
};

static struct error *choose_exporter(const struct arguments *arguments, const struct exporter **out)
{
	struct error *err = NULL;
	unsigned index = 0;
	flag_choice(arguments, "format", &index, &err);
	*out = flag_text(arguments, "format")
		       ? &exporters[index]
		       : exporter_for_path(flag_text(arguments, "output") ?: "");
	if (*out)
		return err;
	AUTO_BUFFER struct buffer names = { 0 };
	for (const struct exporter *exporter = exporters; exporter->name; exporter++)
		buffer_format(&names, "%s%s", names.count ? ", " : "", exporter->name);
	return error_advise(
		error_new(
			"the export format is neither given nor clear from the name of the output"),
		"choose one with -f: %s", buffer_text(&names));
}

static struct error *run(const struct arguments *arguments, int *status)
{
	(void)status;
	struct export_options options = { .names = read_name_style(arguments),
					  .with_threads = flag_text(arguments, "threads") };
	const struct exporter *exporter;
	struct error *err = choose_exporter(arguments, &exporter);
	read_filter_flags(arguments, &options.filter, &err);
	AUTO(source_search_release) struct source_search search = { 0 };
	read_source_flags(arguments, &search, &err);
	options.sources = flag_text(arguments, "source") ? &search : NULL;
	AUTO(recording_file_drop) struct recording_file *file = NULL;
	AUTO(output_drop) struct output *out = NULL;
	if (!err)
		err = open_operand(arguments, &file);
	if (!err)
		err = open_output_flag(arguments, file, &out);
	if (!err)
		err = refuse_terminal(exporter, out);
	AUTO(profile_drop) struct profile *profile = NULL;
	if (!err)
		err = profile_load(file, &options.filter, &profile);
	if (!err)
		err = export_profile(exporter, profile, &options, out) ?: output_finish(out);
	if (!err && exporter->sums_stacks && profile->lacks_callers)
		print_message("warning: " NO_STACKS_CAVEAT "%s",
			      profile->lacks_totals
				      ? ""
				      : " The formats callgrind and html keep the totals.");
	if (!err && exporter_has_only_stacks(exporter) && heap_is_all_of(profile))
		print_message("%s has no calls, so this shows the bytes in use at the heap's peak; "
			      "sear memory exports the other measures",
			      file->path);
	// Only the callgrind format is written from the exact calls.
	if (!err)
		warn_of_estimates(profile, exporter->write != callgrind_write);
	return err;
}

const struct command export_command = {
	.name = "export",
	.usage = "[FILE] [-f FORMAT] [-o OUT] [FLAGS]",
	.summary = "write a recording as a web page, or in another tool's format",
	.details = "Without FILE, it reads the newest recording in this folder.\n"
		   "\n"
		   "Example:\n"
		   "  sear export -o flames.svg\n",
	.flag_groups = { flags, source_flags, filter_flags },
	.lists_export_formats = true,
	.reads_recordings = true,
	.max_operands = 1,
	.run = run,
};
