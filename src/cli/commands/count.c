#include <errno.h>

#include "base/text.h"
#include "cli/shared/count_setup.h"
#include "workflow/build.h"
#include "workflow/container.h"
#include "workflow/tags.h"
#include "workflow/target.h"

static const struct flag flags[] = {
	{ "output", 'o', "FILE",
	  "write this file instead of a tag; an ending such as .svg chooses that export format, and the recording goes beside it" },
	{ "build", 0, "COMMAND", "run this shell command first, uncounted, and keep its log" },
	{ "directory", 'C', "DIR", "run the counted command in this folder" },
	{ "container", 0, "IMAGE",
	  "build and count in this image, which `sear image` makes (default $SEAR_IMAGE)",
	  "SEAR_IMAGE" },
	{ "platform", 0, "PLATFORM", "that image's, such as linux/arm64 (default $SEAR_PLATFORM)",
	  "SEAR_PLATFORM" },
	LABEL_FLAG,
	RAW_FLAG,
	DEBUG_DIR_FLAG,
	{ 0 },
};

static struct error *build(const char *command, const struct counting *counting)
{
	AUTO_FREE char *log =
		counting->tag ? string_format(TAG_FOLDER "/build.%s.log", counting->tag)
			      : string_format("%s.build.log", counting->collection.job.export_path);
	print_message("building; the log is %s", log);
	AUTO(string_list_release) struct string_list last_lines = { 0 };
	struct error *err = build_run(command, log, &last_lines);
	array_for_each (line, &last_lines)
		print_plain("  | %s", *line);
	return err;
}

static struct error *check_folder(const char *folder)
{
	AUTO_FREE char *inside = string_format("%s/.", folder);
	if (access(inside, X_OK) == 0)
		return NULL;
	return error_advise(error_os(errno, "cannot enter %s", folder), "give -C a folder");
}

static bool is_for_this_side(const struct flag *flag)
{
	return text_equal(flag->name, "container") || text_equal(flag->name, "platform");
}

static struct error *count_in_container(const struct arguments *arguments, int *status)
{
	struct container container = { flag_text(arguments, "container"),
				       flag_text(arguments, "platform") };
	const char *path = flag_text(arguments, "output");
	if (path && !container_keeps(path))
		return error_advise(error_new("the container cannot write %s", path),
				    "give -o a file in or below the current folder");
	AUTO(string_list_release) struct string_list words = { 0 };
	WORDS_ADD(&words, "count");
	for (const struct given_flag *given = arguments->flags;
	     given < arguments->flags + arguments->flag_count; given++)
		if (!is_for_this_side(given->flag))
			array_push(&words,
				   string_format("--%s%s%s", given->flag->name,
						 given->flag->value ? "=" : "", given->value));
	WORDS_ADD(&words, "--");
	words_add(&words, (const char *const *)arguments->operands);
	print_message("counting in the image %s", container.image);
	return container_run(&container, &words, status);
}

static struct error *run(const struct arguments *arguments, int *status)
{
	if (!arguments->operand_count)
		return no_command_to_run(arguments);
	if (flag_text(arguments, "container"))
		return count_in_container(arguments, status);
	if (flag_is_given(arguments, "platform"))
		return error_advise(error_new("--platform needs a container"),
				    "add --container IMAGE");
	struct launch launch = { arguments->operands, .folder = flag_text(arguments, "directory") };
	AUTO(counting_release) struct counting counting = { 0 };
	struct error *err = read_counting(arguments, &counting);
	if (!err && flag_text(arguments, "build"))
		err = build(flag_text(arguments, "build"), &counting);
	if (!err && launch.folder)
		err = check_folder(launch.folder);
	return err ? err : count_launch(&counting, &launch, status);
}

const struct command count_command = {
	.name = "count",
	.usage = "[--tag TAG | -o FILE] [FLAGS] [--] COMMAND [ARGUMENT...]",
	.summary = "run a program and count its instructions exactly",
	.details =
		"The count covers all threads and child processes, and repeats from run to run.\n"
		"It needs no hardware counters, root or rebuild. A run that fails does not\n"
		"replace a tag that holds a good one. sear exits with the program's status.\n"
		"\n"
		"Example:\n"
		"  sear count --tag base --build make -- ./compiler big.c\n"
		"  sear count --build make -- ./compiler big.c       # after a change\n"
		"  sear diff base head\n",
	.flag_groups = { flags, counting_flags },
	.runs_program = true,
	.operands_are_a_command = true,
	.max_operands = SIZE_MAX,
	.run = run,
};
