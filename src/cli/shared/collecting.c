#include "cli/shared/collecting.h"

#include <errno.h>
#include <sys/stat.h>

#include "analysis/profile/declarations.h"
#include "analysis/profile/summary.h"
#include "base/clock.h"
#include "base/text.h"
#include "cli/shared/reading.h"
#include "elf/search.h"
#include "view/report/report_formats.h"
#include "workflow/beside.h"

enum { SUMMARY_ROWS = 5 };

const struct flag collecting_flags[] = {
	LABEL_FLAG,
	RAW_FLAG,
	{ "save-only", 0, NULL, "write the files, but serve nothing", .alias = "no-serve" },
	DEBUG_DIR_FLAG,
	{ 0 },
};

struct error *read_debug_folders(const struct arguments *arguments)
{
	struct error *err = NULL;
	size_t position = 0;
	for (const char *folder; !err && (folder = flag_next(arguments, "debug-dir", &position));)
		err = search_add_debug_folder(folder);
	return err;
}

// A key that is given again takes its last value.
struct error *read_labels(const struct arguments *arguments, struct record_job *job)
{
	size_t position = 0;
	for (const char *label; (label = flag_next(arguments, "label", &position));) {
		size_t key_length = strcspn(label, "=");
		if (!key_length || !label[key_length] || strchr(label, '\n'))
			return error_advise(error_new("--label cannot be '%s'", label),
					    "give KEY=VALUE on one line, such as region=eu");
		size_t at = 0;
		while (at < job->labels.count &&
		       strncmp(job->labels.items[at], label, key_length + 1) != 0)
			at++;
		array_extend(&job->labels, at + 1);
		job->labels.items[at] = label;
	}
	return NULL;
}

static struct error *read_common(const struct arguments *arguments, const char *path,
				 struct collection *out)
{
	struct error *err = read_labels(arguments, &out->job) ?: read_debug_folders(arguments);
	read_serving_flags(arguments, &out->serving, &err);
	out->job.export.names = read_name_style(arguments);
	out->job.exporter = exporter_for_path(path);
	out->job.export_path = path;
	if (err)
		return err;
	if (text_equal(path, "-") || text_equal(path, "/dev/stdout"))
		return error_advise(error_new("standard output belongs to the program"),
				    "give a file name to -o");
	return NULL;
}

void keep_recording_beside(const char *export_path, struct collection *collection)
{
	collection->job.export_path = export_path;
	collection->job.recording_path = collection->path_beside =
		choose_recording_path(export_path);
	collection->job.is_beside_export = collection->path_beside;
}

struct error *read_collection(const struct arguments *arguments, struct collection *out)
{
	const char *path = flag_text(arguments, "output") ?: "profile.sear";
	if (text_ends_with(path, "/") && mkdir(path, 0777) != 0 && errno != EEXIST)
		return error_os(errno, "cannot make the folder %s", path);
	struct stat info;
	if (stat(path, &info) == 0 && S_ISDIR(info.st_mode))
		path = out->made_path = string_format("%s%sprofile.sear", path,
						      text_ends_with(path, "/") ? "" : "/");
	struct error *err = read_common(arguments, path, out);
	out->job.recording_path = path;
	out->job.keeps_old_export = true;
	if (out->job.exporter)
		keep_recording_beside(path, out);
	out->serve = flag_text(arguments, "open") && !flag_text(arguments, "save-only");
	out->job.must_read_back = out->serve;
	return err;
}

struct error *read_built_collection(const struct arguments *arguments, struct collection *out)
{
	const char *path = flag_text(arguments, "output") ?: "profile-demangled.json.gz";
	struct error *err = read_common(arguments, path, out);
	if (!out->job.exporter && !text_ends_with_any_case(path, ".sear"))
		out->job.exporter = exporter_named("firefox");
	out->job.recording_path = path;
	if (!flag_text(arguments, "output"))
		out->job.recording_path = out->path_beside = recording_path_beside(path);
	else if (out->job.exporter)
		keep_recording_beside(path, out);
	// An earlier export can be made again from its recording, but a file without one, or with
	// an unknown ending, may be anything.
	out->job.keeps_old_export = !exporter_for_path(path) || !out->job.recording_path ||
				    access(out->job.recording_path, F_OK) != 0;
	out->serve = !flag_text(arguments, "save-only");
	out->announce_steps = true;
	AUTO(output_drop) struct output *trial = NULL;
	return err ? err : output_open(path, &trial);
}

struct error *read_attachment(const struct arguments *arguments, struct attachment *out)
{
	if (arguments->operand_count)
		return error_advise(
			error_new("there is both a command, '%s', and something to attach to",
				  arguments->operands[0]),
			"leave one out; -d limits the time");
	struct error *err = attachment_open(flag_list(arguments, "pid"), out);
	if (!err && !flag_is_given(arguments, "duration") && isatty(STDERR_FILENO))
		print_message("attaching; Ctrl+C ends that, and leaves the program running");
	return err;
}

void collection_release(struct collection *collection)
{
	free(collection->job.labels.items);
	free(collection->made_path);
	free(collection->path_beside);
}

static void print_name_count(const struct recording *rec, enum name_style names)
{
	size_t demangled = 0;
	array_for_each (function, &rec->functions)
		demangled += function->symbol && function->name != function->symbol;
	if (names == NAMES_RAW)
		print_message("left %zu names mangled", demangled);
	else
		print_message("demangled %zu names of %zu", demangled, rec->functions.count - 1);
}

void print_files(const struct record_job *job, bool has_rows)
{
	if (job->exporter)
		print_message("wrote %s", job->export_path);
	if (!job->recording_path)
		return;
	AUTO_FREE char *word = shell_word(job->recording_path);
	print_message("wrote %s%s%s", job->recording_path,
		      has_rows ? "; see more with: sear report " : "", has_rows ? word : "");
}

struct error *print_hottest(const struct collection *collection, const struct recording_file *file,
			    struct profile **profile, struct report **table)
{
	struct report_query query = { .names = collection->job.export.names,
				      .top = SUMMARY_ROWS,
				      .min_percent = 0.1 };
	AUTO(report_drop) struct report *report = NULL;
	struct error *err = profile_load(file, &(struct filter){ 0 }, profile);
	if (!err)
		err = report_make(*profile, &query, &report);
	AUTO(report_drop) struct report *declarations = NULL;
	query.grouping = BY_DECLARATION;
	if (!err && recording_has_declarations(file->rec))
		err = report_make(*profile, &query, &declarations);
	if (err)
		return err;
	AUTO(output_drop) struct output *out = output_to_fd(STDERR_FILENO, "standard error");
	struct terminal terminal = terminal_of(STDERR_FILENO);
	buffer_add_char(&out->pending, '\n');
	report_write_head(*profile, &terminal, out);
	report_write_rows(report, &terminal, out);
	if (declarations) {
		report_write_rows(declarations, &terminal, out);
		buffer_add_text(&out->pending,
				"For more of these, report --by declaration or --by line.\n");
	}
	buffer_add_char(&out->pending, '\n');
	error_free(output_flush(out));
	if (table)
		*table = take(&report);
	return NULL;
}

// Suggests --off-cpu if the CPU time is far below the wall time. Those two alone cannot tell a
// program that slept from one that others kept off the CPU.
static void suggest_off_cpu(const struct recording *rec)
{
	uint64_t cpu_ns = recording_number(rec, FACT_CPU_NS);
	uint64_t wall_ns = recording_number(rec, FACT_WALL_NS);
	if (!kind_of(rec)->is_only_samples || !recording_fact(rec, FACT_CPU_NS) ||
	    recording_fact(rec, FACT_OFF_CPU) || wall_ns <= 2 * cpu_ns + 100 * NS_PER_MS)
		return;
	bool has_events = recording_fact(rec, FACT_WINDOW_BYTES);
	print_message(
		"the program was on a CPU for only %s of the time: it was blocked, or the CPUs "
		"were busy%s",
		percent_of(cpu_ns, wall_ns).text,
		has_events ? "; to see which and where, record with --off-cpu" : "");
}

struct error *print_summary(const struct collection *collection, const struct recording_file *file)
{
	AUTO(profile_drop) struct profile *profile = NULL;
	struct error *err = print_hottest(collection, file, &profile, NULL);
	if (err)
		return err;
	if (collection->announce_steps)
		print_name_count(file->rec, collection->job.export.names);
	suggest_off_cpu(file->rec);
	if (recording_number(file->rec, FACT_BLOCKED_SAMPLES))
		print_message(
			"to see where it was blocked: sear report --callers '[blocked]' --tree");
	print_files(&collection->job, profile->total);
	return NULL;
}

struct error *collect(const struct collection *collection, const struct launch *launch, int *status)
{
	struct collector_run run = { launch, collection->attachment };
	AUTO(recording_file_drop) struct recording_file *file = NULL;
	struct error *err = record_program(&collection->job, &run, &file);
	AUTO(child_drop) struct child *child = run.child;
	if (!err && file)
		err = (collection->summarize ?: print_summary)(collection, file);
	bool failed = err;
	if (child && child->started && !child->ended) {
		if (err)
			print_error(err);
		error_free(take(&err));
		print_message("recording has stopped, and the program runs on; Ctrl+C ends it");
		child_wait(child);
	}
	if (!failed && file && collection->serve)
		err = serve_recording(file, &collection->job.export, &collection->serving);
	*status = child ? child->status : run.status;
	bool could_not_start = child ? child->exec_failed : !file && is_failure_to_start(*status);
	if ((failed || err) && !could_not_start)
		*status = STATUS_OWN_FAILURE;
	return err;
}
