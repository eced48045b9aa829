#include "cli/shared/roofline_setup.h"

#include <strings.h>

#include "view/report/report_formats.h"

const struct flag roofline_flags[] = {
	{ "engine", 0, "NAME",
	  "what counts for a roofline: plugin, the default if `sear cc` built the program, or translator",
	  .choices = { NAMES_IN(loop_engine_names) } },
	{ "no-cache-sim", 0, NULL,
	  "model no caches for a roofline: counting is several times faster, but no verdict names a level" },
	{ 0 },
};

bool wants_roofline(const struct arguments *arguments)
{
	return strcasecmp(flag_text(arguments, "scenario") ?: "", "roofline") == 0;
}

static void announce(const char *step)
{
	print_message("%s", step);
}

static struct error *summarize(const struct collection *collection,
			       const struct recording_file *file)
{
	AUTO(profile_drop) struct profile *profile = NULL;
	AUTO(report_drop) struct report *report = NULL;
	AUTO(output_drop) struct output *out = output_to_fd(STDERR_FILENO, "standard error");
	struct report_query query = { .top = 10, .min_percent = 0.5 };
	buffer_add_char(&out->pending, '\n');
	struct error *err = profile_load(file, &(struct filter){ 0 }, &profile);
	if (!err)
		err = report_make(profile, &query, &report)
			      ?: report_write(report, FORMAT_TEXT, out);
	if (err)
		return err;
	buffer_add_char(&out->pending, '\n');
	error_free(output_flush(out));
	print_files(&collection->job, true);
	if (collection->job.recording_path) {
		AUTO_FREE char *word = shell_word(collection->job.recording_path);
		print_message("draw the chart with: sear export %s -o roofline.svg", word);
	}
	return NULL;
}

struct error *record_roofline(const struct arguments *arguments,
			      const struct sampler_options *sampler,
			      const struct collection *collection, int *status)
{
	if (sampler->duration_ns || sampler->events || sampler->off_cpu ||
	    flag_is_given(arguments, "pid") || flag_is_given(arguments, "all"))
		return error_advise(error_new("a roofline needs two whole runs of a command"),
				    "leave out --pid, --all, --duration, --events and --off-cpu");
	struct error *err = NULL;
	unsigned engine = LOOPS_BY_EITHER;
	flag_choice(arguments, "engine", &engine, &err);
	struct roofline_options options = { *sampler, engine, announce,
					    !flag_text(arguments, "no-cache-sim") };
	struct collection own = *collection;
	own.job.collector = collect_roofline;
	own.job.options = &options;
	own.summarize = summarize;
	return err ?: collect(&own, &(struct launch){ arguments->operands }, status);
}
