// The Firefox Profiler and speedscope hold a whole file in a browser, as one JSON text.
#include "export/calls.h"

#include "analysis/kinds/trace_kind.h"

enum { MAX_TIMED_CALLS = 1000000 };

// A larger trace goes without its timeline.
static struct error *write_what_fits(struct export_job *job, export_function *write)
{
	if (trace_call_count(job->profile) <= MAX_TIMED_CALLS)
		return write(job);
	if (job->options->filter.from_ns || job->options->filter.to_ns)
		return error_advise(
			error_new("this viewer cannot load a timeline of over a million calls"),
			"choose a shorter time range, or export for Perfetto");
	struct profile timeless = *job->profile;
	timeless.has_time = false;
	job->profile = &timeless;
	recording_add_note(
		job->rec,
		"With over a million calls, this export has the totals of each stack and no "
		"timeline. Choose a time range with --from and --to, or export for Perfetto.");
	struct error *err = write(job);
	job->profile = NULL;
	return err;
}

struct error *firefox_write_calls(struct export_job *job)
{
	return write_what_fits(job, firefox_write);
}

struct error *speedscope_write_calls(struct export_job *job)
{
	return write_what_fits(job, speedscope_write);
}
