#include <inttypes.h>

#include "cli/shared/reading.h"

static void warn_of_bad_ending(const struct recording *rec)
{
	if (recording_number(rec, FACT_INCOMPLETE))
		print_message("warning: part of that run was not counted; `sear report` says why");
	if (recording_number(rec, FACT_EXIT_SIGNAL))
		print_message("warning: that run was ended by signal %" PRIu64,
			      recording_number(rec, FACT_EXIT_SIGNAL));
	else if (recording_number(rec, FACT_EXIT_STATUS))
		print_message("warning: that run exited with status %" PRIu64,
			      recording_number(rec, FACT_EXIT_STATUS));
}

static struct error *run(const struct arguments *arguments, int *status)
{
	(void)status;
	struct error *err = NULL;
	struct filter filter;
	read_filter_flags(arguments, &filter, &err);
	AUTO(recording_file_drop) struct recording_file *file = NULL;
	AUTO(profile_drop) struct profile *profile = NULL;
	if (!err)
		err = open_operand(arguments, &file);
	if (!err)
		err = profile_load(file, &filter, &profile);
	if (err)
		return err;
	if (!profile->kind->has_stacks)
		return error_advise(error_new("%s has many counters, and no one total", file->path),
				    "see them with: sear report --format csv");
	warn_of_bad_ending(file->rec);
	if (filter.focus || filter.ignore)
		warn_of_estimates(profile, false);
	AUTO(output_drop) struct output *out = output_to_fd(STDOUT_FILENO, "standard output");
	buffer_format(&out->pending, "%" PRIu64 "\n", profile->total);
	return output_finish(out);
}

const struct command total_command = {
	.name = "total",
	.usage = "[FILE|TAG] [FLAGS]",
	.summary = "print a recording's total as a bare number",
	.details = "The unit is the recording's: instructions, samples or nanoseconds.\n"
		   "\n"
		   "Example:\n"
		   "  echo $(( $(sear total head) - $(sear total base) ))\n",
	.flag_groups = { filter_flags },
	.reads_recordings = true,
	.max_operands = 1,
	.run = run,
};
