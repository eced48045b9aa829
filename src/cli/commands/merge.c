#include "recording/merge.h"

#include "cli/shared/reading.h"
#include "export/export.h"

#define DEFAULT_OUTPUT "merged.sear"

static const struct flag flags[] = {
	{ "output", 'o', "FILE",
	  "where to write (default " DEFAULT_OUTPUT
	  "); an ending such as .svg chooses that export format" },
	{ 0 },
};

static struct error *check_has_stacks(const struct recording_file *file)
{
	const struct kind *kind = kind_of(file->rec);
	if (!kind || kind->has_stacks)
		return NULL;
	return error_advise(
		error_new("cannot merge %s: totals of counters are not added up", file->path),
		"for a mean, use sear stat --repeat; to compare, sear diff");
}

// Inputs are opened one at a time, so that there can be any number.
static struct error *merge_into(const struct arguments *arguments, const char *path,
				struct output *out)
{
	AUTO(merger_drop) struct merger *merger = merger_new(out);
	for (char **input = arguments->operands; *input; input++) {
		AUTO(recording_file_drop) struct recording_file *file = NULL;
		struct error *err = open_recording(*input, &file);
		if (!err)
			err = refuse_to_overwrite(file->path, "the recording", path);
		if (!err)
			err = check_has_stacks(file) ?: merger_add(merger, file);
		if (err)
			return err;
	}
	return merger_finish(merger);
}

static struct error *merge_and_export(const struct arguments *arguments, const char *path,
				      const struct exporter *exporter, struct output *out)
{
	AUTO(output_drop) struct output *scratch = NULL;
	AUTO(recording_file_drop) struct recording_file *sum = NULL;
	struct error *err = output_to_memory(path, &scratch);
	if (!err)
		err = merge_into(arguments, path, scratch);
	if (!err)
		err = recording_file_open_fd(scratch->fd, path, &sum);
	return err ? err : export_recording(exporter, sum, &(struct export_options){ 0 }, out);
}

static struct error *run(const struct arguments *arguments, int *status)
{
	(void)status;
	if (!arguments->operand_count)
		return error_advise(error_new("there are no recordings to merge"),
				    "write: sear merge FILE... -o OUT");
	const char *path = flag_text(arguments, "output") ?: DEFAULT_OUTPUT;
	const struct exporter *exporter = exporter_for_path(path);
	AUTO(output_drop) struct output *out = NULL;
	struct error *err = output_open(path, &out) ?: refuse_terminal(exporter, out);
	if (!err)
		err = exporter ? merge_and_export(arguments, path, exporter, out)
			       : merge_into(arguments, path, out);
	if (!err)
		err = output_publish(out, !exporter);
	if (!err)
		err = output_finish(out);
	if (!err)
		print_message("wrote %s", out->path);
	return err;
}

const struct command merge_command = {
	.name = "merge",
	.usage = "FILE... [-o OUT]",
	.summary = "add up recordings, from one machine or many",
	.details =
		"They must be of one kind and one rate. Functions of the same build add up, and\n"
		"each process keeps its host and labels.\n"
		"\n"
		"Example:\n"
		"  sear merge runs/*.sear -o all.sear\n",
	.flag_groups = { flags },
	.reads_recordings = true,
	.max_operands = SIZE_MAX,
	.run = run,
};
