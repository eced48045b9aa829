#include "workflow/record.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/utsname.h>
#include <time.h>

#include "export/export.h"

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

static struct error *record_to(const struct sampler_options *options, struct child *child,
			       struct output *output, bool is_final, struct recording_file **out)
{
	struct recording *rec = recording_new();
	describe_run(rec, child->command);
	struct error *err = sample_program(options, child, rec, output, is_final);
	recording_free(rec);
	if (err || (is_final && !output->is_regular))
		return err;
	return recording_file_open_fd(output->fd, output->path, out);
}

static struct error *record_and_export(const struct sampler_options *options, struct child *child,
				       const struct exporter *exporter, struct output *output,
				       struct recording_file **out)
{
	AUTO(fd_close) int fd = memfd_create("recording", MFD_CLOEXEC);
	if (fd < 0)
		return error_os(errno, "cannot make room for the recording");
	AUTO(output_drop) struct output *scratch = output_to_fd(fd, output->path);
	struct error *err = record_to(options, child, scratch, false, out);
	if (!err)
		err = exporter->write(*out, &(struct export_options){ 0 }, output);
	if (!err)
		err = output_flush(output);
	return err ? err : output_publish(output, true);
}

struct error *record_to_path(const struct sampler_options *options, struct child *child,
			     const char *path, struct recording_file **out)
{
	AUTO(output_drop) struct output *output = NULL;
	struct error *err = output_open(path, &output);
	if (err)
		return err;
	const struct exporter *exporter = exporter_for_path(path);
	err = exporter ? record_and_export(options, child, exporter, output, out)
		       : record_to(options, child, output, true, out);
	return err ? err : output_finish(output);
}
