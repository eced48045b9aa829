#include "workflow/record.h"

#include <sys/utsname.h>
#include <time.h>

#include "base/text.h"

static void describe_cpu(struct recording *rec)
{
	AUTO(file_close) FILE *info = fopen("/proc/cpuinfo", "re");
	char line[256];
	while (info && fgets(line, sizeof(line), info)) {
		const char *value = strstr(line, ": ");
		if (value && strncmp(line, "model name", strlen("model name")) == 0) {
			line[strcspn(line, "\n")] = '\0';
			recording_add_fact(rec, "cpu", value + strlen(": "));
			break;
		}
	}
	recording_set_number(rec, "cpu_count", sysconf(_SC_NPROCESSORS_ONLN));
}

static void describe_run(struct recording *rec, char *const *command)
{
	recording_add_fact(rec, "sear_version", SEAR_VERSION);
	for (; *command; command++)
		recording_add_fact(rec, "argument", *command);
	AUTO_FREE char *folder = getcwd(NULL, 0);
	recording_add_fact(rec, "folder", folder);
	struct utsname system;
	if (uname(&system) == 0) {
		recording_add_fact(rec, "host", system.nodename);
		recording_add_fact(rec, "kernel", system.release);
		recording_add_fact(rec, "architecture", system.machine);
	}
	describe_cpu(rec);
	time_t now = time(NULL);
	struct tm utc;
	char started[32];
	if (gmtime_r(&now, &utc) && strftime(started, sizeof(started), "%FT%TZ", &utc))
		recording_add_fact(rec, "started", started);
}

static struct error *record_to(const struct record_job *job, struct child *child,
			       struct output *output, bool is_final, struct recording_file **out)
{
	struct recording *rec = recording_new();
	describe_run(rec, child->command);
	array_for_each (label, &job->labels)
		recording_add_fact(rec, "label", *label);
	struct error *err = sample_program(&job->sampler, child, rec, output, is_final);
	recording_free(rec);
	if (err || (is_final && !output->is_regular))
		return err;
	return recording_file_open_fd(output->fd, output->path, out);
}

struct error *record_program(const struct record_job *job, struct child *child,
			     struct recording_file **out)
{
	AUTO(output_drop) struct output *export = NULL;
	AUTO(output_drop) struct output *recording = NULL;
	struct error *err = job->exporter ? output_open(job->export_path, &export) : NULL;
	if (!err && job->recording_path)
		err = output_open(job->recording_path, &recording);
	else if (!err)
		err = output_to_memory(job->export_path, &recording);
	if (!err && job->recording_path && !recording->is_regular &&
	    (export || job->must_read_back))
		err = error_advise(error_new("%s is no regular file, so it cannot be read back",
					     job->recording_path),
				   "give a file name to -o");
	if (!err)
		err = record_to(job, child, recording, job->recording_path, out);
	if (!err)
		err = output_finish(recording);
	if (err || !export)
		return err;
	// An earlier export can be made again from its recording, but a file with an unknown ending
	// may
	// be anything.
	bool keep_old = !job->recording_path || !exporter_for_path(job->export_path);
	err = export_recording(job->exporter, *out, &job->export, export);
	if (!err)
		err = output_publish(export, keep_old);
	return err ? err : output_finish(export);
}

char *recording_path_beside(const char *export_path)
{
	struct buffer path = { 0 };
	buffer_add_text(&path, export_path);
	if (text_ends_with_any_case(export_path, ".gz"))
		path.count -= strlen(".gz");
	const char *name = path_base_name(buffer_text(&path));
	const char *dot = strrchr(name, '.');
	if (dot && dot != name)
		path.count = dot - path.items;
	buffer_add_text(&path, ".sear");
	return buffer_take_text(&path);
}
