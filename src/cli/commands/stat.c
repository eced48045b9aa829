#include "workflow/stat.h"

#include "base/text.h"
#include "cli/shared/collecting.h"
#include "view/report/stat_report.h"

enum { MAX_RUNS = 100000 };

static const struct flag flags[] = {
	{ "events", 'e', "EVENTS", "count these instead, separated by commas; see `sear list`" },
	PID_FLAG,
	{ "duration", 'd', "TIME", "with -p, stop counting after this long" },
	{ "repeat", 0, "N", "run N times, and give the mean and the spread" },
	{ "topdown", 0, NULL, "show what became of the core's issue slots" },
	{ "exact", 0, NULL,
	  "run once more under the translator, for exact instructions and branches" },
	TABLE_FORMAT_FLAG,
	{ "output", 'o', "FILE",
	  "keep a recording for `report` and `diff`; FILE.json and FILE.csv get the table, and the recording goes beside them; - prints it" },
	LABEL_FLAG,
	{ 0 },
};

static struct error *read_settings(const struct arguments *arguments, struct stat_settings *out)
{
	struct error *err = NULL;
	*out = (struct stat_settings){ flag_list(arguments, "events"), 1,
				       flag_text(arguments, "topdown"),
				       flag_text(arguments, "exact") };
	flag_count(arguments, "repeat", &out->runs, &err);
	flag_duration(arguments, "duration", &out->duration_ns, &err);
	bool attaches = flag_is_given(arguments, "pid");
	if (!err && flag_is_given(arguments, "duration") && (!attaches || !out->duration_ns))
		return error_advise(error_new("--duration goes with -p, and cannot be 0"),
				    "to limit a command, count: timeout 2 COMMAND");
	if (!err && attaches && (out->runs != 1 || out->topdown || out->exact))
		return error_advise(error_new("-p cannot go with --repeat, --topdown or --exact"),
				    "let sear start the program");
	if (!err && (!out->runs || out->runs > MAX_RUNS))
		return flag_refusal(arguments, "repeat", "a number of runs from 1 to 100000");
	return err;
}

// Whether -o asks for the table itself, and not for a recording.
static bool names_a_table(const char *path)
{
	return table_format_of_path(path, FORMAT_COUNT, &(unsigned){ 0 }) ||
	       text_equal(path, "-") || text_equal(path, "/dev/stdout");
}

static struct error *read_recording_path(const struct arguments *arguments, struct collection *out)
{
	struct error *err = read_collection(arguments, out);
	out->job.must_read_back = true;
	if (!err && out->job.exporter)
		return error_advise(error_new("totals have no stacks, and so cannot become %s",
					      out->job.export_path),
				    "give -o a name that ends in .sear, .json or .csv");
	return err;
}

static struct error *write_table(const struct recording_file *file, enum report_format format,
				 struct output *out)
{
	AUTO(profile_drop) struct profile *profile = NULL;
	struct error *err = profile_load(file, &(struct filter){ 0 }, &profile);
	return err ? err : stat_report_write(&(struct report){ profile }, format, out);
}

static struct error *show(const struct recording_file *file, enum report_format format,
			  struct output *table)
{
	if (table) {
		struct error *err = write_table(file, format, table) ?: output_finish(table);
		if (err || !table->is_regular)
			return err;
		format = FORMAT_TEXT;
	}
	AUTO(output_drop) struct output *out = output_to_fd(STDERR_FILENO, "standard error");
	buffer_add_text(&out->pending, format == FORMAT_TEXT ? "\n" : "");
	struct error *err = write_table(file, format, out);
	error_free(output_flush(out));
	return err;
}

static struct error *run(const struct arguments *arguments, int *status)
{
	bool attaches = flag_is_given(arguments, "pid");
	const char *path = flag_text(arguments, "output");
	bool is_table = path && names_a_table(path);
	AUTO(collection_release) struct collection collection = { 0 };
	AUTO(output_drop) struct output *table = NULL;
	struct stat_settings settings;
	// Read the flags before checking for a command. perf's `-d ./app` takes the command for the
	// value of -d here, and the error about -d says more.
	struct error *err = read_settings(arguments, &settings);
	if (!err && !arguments->operand_count && !attaches)
		return no_command_to_run(arguments);
	enum report_format format = read_table_format(arguments, &err);
	if (!err)
		err = path && !is_table ? read_recording_path(arguments, &collection)
					: read_labels(arguments, &collection.job);
	AUTO(attachment_release) struct attachment attachment = { 0 };
	if (!err && attaches)
		err = read_attachment(arguments, &attachment);
	if (!err && is_table)
		err = output_open(path, &table);
	if (err)
		return err;
	if (table && table->is_regular)
		keep_recording_beside(path, &collection);

	collection.job.collector = stat_collector;
	collection.job.options = &settings;
	struct launch launch = { attaches ? attachment.command.items : arguments->operands };
	struct collector_run counting = { &launch, attaches ? &attachment : NULL };
	AUTO(recording_file_drop) struct recording_file *file = NULL;
	err = record_program(&collection.job, &counting, &file);
	if (!err)
		err = show(file, format, table);
	if (!err || (!file && is_failure_to_start(counting.status)))
		*status = counting.status;
	if (!err && table && table->is_regular)
		print_message("wrote %s", path);
	if (!err && (table || format == FORMAT_TEXT))
		print_files(&collection.job, false);
	return err;
}

const struct command stat_command = {
	.name = "stat",
	.usage = "[FLAGS] (-p PID | [--] COMMAND [ARGUMENT...])",
	.summary = "run a program and total the CPU's counters, such as cache misses",
	.details =
		"The totals cover all threads and child processes, and go to standard error.\n"
		"What cannot be counted here is marked so, with the reason. sear exits with the\n"
		"program's status.\n"
		"\n"
		"Examples:\n"
		"  sear stat -- ./solver input.txt\n"
		"  sear stat --repeat 10 -e cycles,instructions -o before.sear -- ./solver\n",
	.flag_groups = { flags },
	.runs_program = true,
	.operands_are_a_command = true,
	.max_operands = SIZE_MAX,
	.run = run,
};
