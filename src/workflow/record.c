#include "workflow/record.h"

#include <errno.h>
#include <sys/utsname.h>
#include <time.h>

#include "base/text.h"
#include "process/limits.h"
#include "process/signals.h"
#include "workflow/beside.h"
#include "workflow/claim.h"

static void describe_cpu(struct recording *rec)
{
	AUTO(file_close) FILE *info = fopen("/proc/cpuinfo", "re");
	char line[256];
	while (info && fgets(line, sizeof(line), info)) {
		const char *value = strstr(line, ": ");
		if (value && strncmp(line, "model name", strlen("model name")) == 0) {
			line[strcspn(line, "\n")] = '\0';
			recording_add_fact(rec, FACT_CPU, value + strlen(": "));
			break;
		}
	}
	recording_set_number(rec, FACT_CPU_COUNT, sysconf(_SC_NPROCESSORS_ONLN));
}

static void describe_run(struct recording *rec, const struct launch *launch)
{
	recording_add_fact(rec, FACT_SEAR_VERSION, SEAR_VERSION);
	for (char *const *word = launch->command; *word; word++)
		recording_add_fact(rec, FACT_ARGUMENT, *word);
	AUTO_FREE char *folder = realpath(launch->folder ?: ".", NULL);
	recording_add_fact(rec, FACT_FOLDER, folder ?: "");
	struct utsname system;
	if (uname(&system) == 0) {
		recording_add_fact(rec, FACT_HOST, system.nodename);
		recording_add_fact(rec, FACT_KERNEL, system.release);
		recording_add_fact(rec, FACT_ARCHITECTURE, system.machine);
	}
	describe_cpu(rec);
	time_t now = time(NULL);
	struct tm utc;
	char started[32];
	if (gmtime_r(&now, &utc) && strftime(started, sizeof(started), "%FT%TZ", &utc))
		recording_add_fact(rec, FACT_STARTED, started);
}

struct error *record_to_output(const struct record_job *job, struct collector_run *run,
			       struct recording_file **out)
{
	run->status = STATUS_OWN_FAILURE;
	if (run->attachment)
		signals_survive_failed_writes();
	else
		signals_hold();
	limits_raise();
	run->rec = recording_new();
	describe_run(run->rec, run->launch);
	if (run->attachment)
		recording_add_fact(run->rec, FACT_ATTACHED,
				   run->attachment->pids.count ? "processes" : "machine");
	array_for_each (label, &job->labels)
		recording_add_fact(run->rec, FACT_LABEL, *label);
	if (job->is_beside_export)
		recording_add_fact(run->rec, FACT_KEPT_FOR_EXPORT,
				   path_base_name(job->recording_path));
	struct error *err = job->collector(job->options, run);
	AUTO(recording_drop) struct recording *rec = take(&run->rec);
	if (!run->rec_is_as_written)
		recording_free(take(&rec));
	if (!err)
		err = output_flush(run->out);
	if (!err && (!job->recording_path || run->out->is_regular))
		err = recording_file_reopen(run->out->fd, run->out->path, take(&rec), out);
	return err && err->os_code == EMFILE
		       ? error_advise(err, "allow more open files (ulimit -n)")
		       : err;
}

struct error *record_program(const struct record_job *job, struct collector_run *run,
			     struct recording_file **out)
{
	AUTO(output_drop) struct output *export = NULL;
	AUTO(output_drop) struct output *recording = NULL;
	AUTO(fd_close) int claim = -1;
	AUTO(fd_close) int export_claim = -1;
	struct error *err = job->exporter ? output_open(job->export_path, &export) : NULL;
	if (!err && job->recording_path)
		err = output_open_like(job->recording_path, job->export_path, &recording);
	else if (!err)
		err = output_to_memory(job->export_path ?: "the recording", &recording);
	if (!err && job->recording_path && !recording->is_regular &&
	    (export || job->must_read_back))
		err = error_advise(error_new("%s is no regular file, so it cannot be read back",
					     job->recording_path),
				   "give a file name to -o");
	if (!err)
		err = claim_output(export, &export_claim) ?: claim_output(recording, &claim);
	if (err)
		return err;
	run->out = recording;
	run->may_publish = job->recording_path;
	err = record_to_output(job, run, out);
	run->out = NULL;
	if (!err)
		err = output_publish(recording, true);
	if (!err)
		err = output_finish(recording);
	err = partial_file_close(&run->partial, err);
	if (err || !export)
		return err;
	err = export_recording(job->exporter, *out, &job->export, export);
	if (!err)
		err = output_publish(export, job->keeps_old_export) ?: output_finish(export);
	if (!err || !job->recording_path)
		return err;
	AUTO_FREE char *advice = take(&err->advice);
	return error_advise(err, "%s%sthe run is kept in %s", advice ?: "", advice ? "; " : "",
			    job->recording_path);
}
