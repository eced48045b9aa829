#include "cli/shared/reading.h"
#include "cli/shared/serving.h"

static struct error *run(const struct arguments *arguments, int *status)
{
	(void)status;
	struct error *err = NULL;
	struct serving_options serving;
	struct export_options export = { .names = read_name_style(arguments) };
	read_serving_flags(arguments, &serving, &err);
	read_filter_flags(arguments, &export.filter, &err);
	AUTO(recording_file_drop) struct recording_file *file = NULL;
	if (!err)
		err = open_operand(arguments, &file);
	return err ? err : serve_recording(file, &export, &serving);
}

const struct command open_command = {
	.name = "open",
	.usage = "[FILE] [FLAGS]",
	.summary = "show a recording in a browser",
	.details =
		"It serves the profile, its sources and its assembly on 127.0.0.1 until Ctrl+C,\n"
		"and starts the browser if there is a display. Without FILE, it reads the newest\n"
		"recording in this folder.\n"
		"\n"
		"Example:\n"
		"  sear open profile.sear --fold\n",
	.flag_groups = { serving_flags, filter_flags },
	.reads_recordings = true,
	.max_operands = 1,
	.run = run,
};
