#include "workflow/record.h"

#include "base/text.h"
#include "cli/arguments.h"
#include "export/export.h"
#include "view/report_formats.h"

enum { DEFAULT_RATE = 1000, SUMMARY_ROWS = 5 };

static const struct flag flags[] = {
	{ "output", 'o', "FILE",
	  "where to write (default profile.sear); an ending such as .folded chooses that export format" },
	{ "rate", 'r', "HZ", "samples for each second of CPU time (default 1000)" },
	{ "duration", 'd', "TIME", "stop recording after this long; the program runs on" },
	{ "stacks", 0, "MODE",
	  "auto (default) briefly stops only threads with very deep stacks; window never stops one; exact always does" },
	{ 0 },
};

static struct error *print_summary(const struct recording_file *file, const char *path)
{
	AUTO(profile_drop) struct profile *profile = NULL;
	AUTO(report_drop) struct report *report = NULL;
	struct error *err = profile_load(file, &(struct filter){ 0 }, &profile);
	if (!err)
		err = report_make(profile,
				  &(struct report_query){ .top = SUMMARY_ROWS, .min_percent = 0.1 },
				  &report);
	if (err)
		return err;
	AUTO(output_drop) struct output *out = output_to_fd(STDERR_FILENO, "standard error");
	struct terminal terminal = terminal_of(STDERR_FILENO);
	buffer_add_char(&out->pending, '\n');
	report_write_head(profile, &terminal, out);
	report_write_rows(report, &terminal, out);
	buffer_add_char(&out->pending, '\n');
	error_free(output_flush(out));

	AUTO_BUFFER struct buffer word = { 0 };
	text_add_shell_word(&word, path);
	if (exporter_for_path(path) || !profile->total)
		print_message("wrote %s", path);
	else
		print_message("wrote %s; see more with: sear report %s", path, buffer_text(&word));
	return NULL;
}

static struct error *read_options(const struct arguments *arguments, const char *path,
				  struct sampler_options *options)
{
	struct error *err = NULL;
	unsigned stacks = STACKS_AUTO;
	flag_rate(arguments, "rate", &options->rate, &err);
	flag_duration(arguments, "duration", &options->duration_ns, &err);
	flag_choice(arguments, "stacks", stack_mode_names, STACK_MODE_COUNT, &stacks, &err);
	options->stacks = stacks;
	if (err)
		return err;
	if (flag_text(arguments, "duration") && !options->duration_ns)
		return error_advise(error_new("--duration cannot be 0"),
				    "leave it out to record the whole run");
	if (text_equal(path, "-") || text_equal(path, "/dev/stdout"))
		return error_advise(error_new("standard output belongs to the program"),
				    "give a file name to -o");
	if (!arguments->operand_count)
		return error_advise(error_new("there is no command to record"),
				    "write: sear record -- COMMAND [ARGUMENT...]");
	return NULL;
}

static struct error *run(const struct arguments *arguments, int *status)
{
	const char *path = flag_text(arguments, "output") ?: "profile.sear";
	struct sampler_options options = { .rate = DEFAULT_RATE };
	AUTO(child_drop) struct child *child = NULL;
	struct error *err = read_options(arguments, path, &options);
	if (!err)
		err = child_prepare(arguments->operands, &child);
	if (err)
		return err;

	AUTO(recording_file_drop) struct recording_file *file = NULL;
	err = record_to_path(&options, child, path, &file);
	if (!err && file)
		err = print_summary(file, path);
	*status = err && !child->exec_failed ? STATUS_OWN_FAILURE : child->status;
	if (!child->started || child->ended)
		return err;

	if (err)
		print_error(err);
	print_message("recording has stopped, and the program runs on; Ctrl+C ends it");
	child_wait(child);
	*status = err ? STATUS_OWN_FAILURE : child->status;
	error_free(err);
	return NULL;
}

const struct command record_command = {
	.name = "record",
	.usage = "[FLAGS] [--] COMMAND [ARGUMENT...]",
	.summary = "run a program and sample where its CPU time goes",
	.details = "All threads and child processes are sampled, with whole stacks. It needs no\n"
		   "root, frame pointers or rebuild. sear exits with the program's status, and\n"
		   "keeps an earlier recording as FILE.old.\n"
		   "\n"
		   "Example:\n"
		   "  sear record -r 4k -- ./server --port 8080\n",
	.flag_groups = { flags },
	.runs_program = true,
	.max_operands = SIZE_MAX,
	.run = run,
};
