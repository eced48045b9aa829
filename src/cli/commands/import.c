#include <sys/stat.h>

#include "cli/shared/collecting.h"
#include "cli/shared/reading.h"
#include "elf/search.h"
#include "recording/copy.h"
#include "workflow/import.h"

static const struct flag flags[] = {
	{ "output", 'o', "FILE",
	  "where to write (default profile.sear); an ending such as .svg chooses that export format" },
	{ "sysroot", 0, "DIR", "the files of the machine that was profiled, with DIR as its /" },
	{ "metric", 0, "NAME", "keep only this event or sample type, and weigh by it" },
	DEBUG_DIR_FLAG,
	{ 0 },
};

// Whether this is another tool's file, which was converted in memory and so has just been
// symbolized.
static bool is_converted(const struct recording_file *file)
{
	struct stat info;
	return fstat(file->fd, &info) == 0 && info.st_nlink == 0;
}

static struct error *keep_metric(const char *metric, struct recording_file **file)
{
	AUTO(recording_file_drop) struct recording_file *whole = take(file);
	AUTO(output_drop) struct output *scratch = NULL;
	struct error *err = output_to_memory(whole->path, &scratch)
		       ?: import_keep_metric(whole, metric, scratch)
		       ?: recording_file_open_fd(scratch->fd, whole->path, file);
	if (!err)
		(*file)->damage = take(&whole->damage);
	return err;
}

static struct error *write_result(const struct record_job *job, const struct recording_file *file,
				  struct output *out)
{
	struct error *err = job->exporter ? export_recording(job->exporter, file, &job->export, out)
					  : recording_copy(file, out);
	return err ?: output_publish(out, !job->exporter) ?: output_finish(out);
}

static struct error *run(const struct arguments *arguments, int *status)
{
	(void)status;
	const char *name = arguments->operands[0];
	if (!name)
		return error_advise(error_new("there is no file to import"),
				    "write: sear import perf.data");
	const char *path = flag_text(arguments, "output") ?: "profile.sear";
	struct collection collection = { .job = { .exporter = exporter_for_path(path),
						  .export_path = path } };
	collection.job.recording_path = collection.job.exporter ? NULL : path;
	const char *sysroot = flag_text(arguments, "sysroot");
	AUTO(output_drop) struct output *out = NULL;
	AUTO(recording_file_drop) struct recording_file *file = NULL;
	struct error *err = refuse_to_overwrite(name, "the file to import", path)
				    ?: read_debug_folders(arguments);
	if (!err && sysroot)
		err = search_set_sysroot(sysroot);
	if (!err)
		err = output_open(path, &out) ?: refuse_terminal(collection.job.exporter, out);
	if (!err)
		err = open_recording(name, &file);
	if (err)
		return err;
	if (!is_converted(file)) {
		size_t improved = import_resymbolize(file->rec);
		if (improved)
			print_message("found more names or lines for %zu module%s", improved,
				      improved == 1 ? "" : "s");
		else
			print_message("found no further names or lines");
	}
	if (flag_text(arguments, "metric"))
		err = keep_metric(flag_text(arguments, "metric"), &file);
	if (!err)
		err = write_result(&collection.job, file, out);
	return err || !kind_of(file->rec)->has_stacks ? err : print_summary(&collection, file);
}

const struct command import_command = {
	.name = "import",
	.usage = "FILE [-o OUTPUT] [FLAGS]",
	.summary = "make a recording of another tool's profile, or name one afterwards",
	.details =
		"It reads perf.data, the text of perf script, Firefox Profiler JSON, Chrome trace\n"
		"JSON, pprof, gperftools' CPU profiles, callgrind files and folded stacks, and\n"
		"knows them by their contents; - is standard input. Given a recording, it looks\n"
		"again for missing names and lines. If DEBUGINFOD_URLS is set, it asks those\n"
		"servers too.\n"
		"\n"
		"Examples:\n"
		"  sear import perf.data\n"
		"  sear import board.sear --sysroot ./rootfs --debug-dir ./symbols\n",
	.flag_groups = { flags },
	.reads_recordings = true,
	.max_operands = 1,
	.run = run,
};
