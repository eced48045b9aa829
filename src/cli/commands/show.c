#include "view/tui/show.h"

#include "analysis/kinds/heap_profile.h"
#include "cli/shared/reading.h"
#include "cli/shared/source_flags.h"
#include "view/tui/screen.h"

static struct error *run(const struct arguments *arguments, int *status)
{
	struct error *err = NULL;
	struct filter filter;
	struct show_options options = { read_name_style(arguments) };
	AUTO(source_search_release) struct source_search sources = { 0 };
	read_filter_flags(arguments, &filter, &err);
	read_source_flags(arguments, &sources, &err);
	options.sources = sources;
	if (err || !screen_is_possible())
		return err ?: report_command.run(arguments, status);

	AUTO(recording_file_drop) struct recording_file *file = NULL;
	AUTO(profile_drop) struct profile *profile = NULL;
	AUTO(heap_stand_in_release) struct heap_stand_in shown = { 0 };
	err = open_operand(arguments, &file) ?: profile_load(file, &filter, &profile);
	err = err ?: heap_stand_in_load(profile, &shown);
	if (err)
		return err;
	if (profile->kind->has_stacks)
		return show_profile(shown.profile, &options);
	// Without stacks, the report is all there is to see.
	struct arguments named = *arguments;
	named.operands = (char *[]){ file->path, NULL };
	named.operand_count = 1;
	return report_command.run(&named, status);
}

const struct command show_command = {
	.name = "show",
	.usage = "[FILE] [FLAGS]",
	.summary = "explore a recording in the terminal",
	.details =
		"It has functions, callers, trees, a flame graph, source and threads; ? lists the\n"
		"keys. Without a terminal, it prints the report.\n"
		"\n"
		"Example:\n"
		"  sear show head\n",
	.flag_groups = { source_flags, filter_flags },
	.reads_recordings = true,
	.max_operands = 1,
	.run = run,
};
