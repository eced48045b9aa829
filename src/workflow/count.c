#include "workflow/count.h"

#include "arch/arch.h"
#include "base/text.h"
#include "collect/stat/pmu_engine.h"
#include "recording/copy.h"
#include "view/report/annotation_text.h"
#include "workflow/callgrind_count.h"
#include "workflow/claim.h"
#include "workflow/self_test.h"
#include "workflow/tags.h"

const char *const engine_names[ENGINE_COUNT] = { "translator", "callgrind", "pmu" };

enum engine default_engine(void)
{
	if (!translator_obstacle())
		return ENGINE_TRANSLATOR;
	return arch_host() == &arch_riscv64 ? ENGINE_PMU : ENGINE_CALLGRIND;
}

struct error *count_collector(const void *options, struct collector_run *run)
{
	const struct count_settings *settings = options;
	partial_file_open(&run->partial, run->out);
	if (settings->engine == ENGINE_PMU)
		return pmu_count_program(run->launch, run->rec, run->out, &run->partial,
					 &run->status);
	if (settings->engine == ENGINE_CALLGRIND)
		return count_with_callgrind(settings->counter.region, run);
	run->rec_is_as_written = true;
	return count_program(&settings->counter, run->launch, run->rec, run->out, &run->partial,
			     &run->status);
}

// From best to worst. A program that always exits with 1 can still be followed from run to run.
enum ending { ENDED_WELL, ENDED_WITH_STATUS, ENDED_EARLY };

static enum ending ending_of(const struct recording *rec)
{
	if (recording_number(rec, FACT_EXIT_SIGNAL) || recording_number(rec, FACT_INCOMPLETE))
		return ENDED_EARLY;
	return recording_number(rec, FACT_EXIT_STATUS) ? ENDED_WITH_STATUS : ENDED_WELL;
}

bool count_ended_well(const struct recording *rec)
{
	return ending_of(rec) == ENDED_WELL;
}

static bool may_replace(const char *path, const struct recording *rec)
{
	if (count_ended_well(rec))
		return true;
	// The engine gave up, so the total means nothing.
	if (recording_number(rec, FACT_INCOMPLETE) &&
	    recording_number(rec, FACT_EXIT_STATUS) == STATUS_OWN_FAILURE)
		return false;
	AUTO(recording_file_drop) struct recording_file *earlier = NULL;
	AUTO(error_drop) struct error *err = recording_file_open(path, &earlier);
	return err || ending_of(rec) <= ending_of(earlier->rec);
}

static struct error *keep_as_failed(const struct recording_file *file, const char *name,
				    const char *tag_file)
{
	AUTO_FREE char *path = tag_path(name);
	AUTO(output_drop) struct output *out = NULL;
	return output_open_like(path, tag_file, &out) ?: recording_copy(file, out) ?: output_finish(out);
}

// Opens a file that goes with a tag, and removes the previous run's file at once, so that it cannot
// pass for this run's if writing fails.
static struct error *open_companion(const char *path, const char *tag, struct output **out)
{
	AUTO_FREE char *model = tag_path(tag);
	struct error *err = output_open_like(path, model, out);
	if (err || (*out)->is_regular)
		unlink(err ? path : (*out)->path);
	return err;
}

struct error *count_to_tag(const struct record_job *job, const char *tag, struct collector_run *run,
			   struct recording_file **out, char **used)
{
	AUTO_FREE char *path = tag_path(tag);
	AUTO(output_drop) struct output *recording = NULL;
	AUTO(fd_close) int claim = -1;
	struct error *err = output_open(path, &recording) ?: claim_output(recording, &claim);
	if (err)
		return err;
	run->out = recording;
	err = record_to_output(job, run, out);
	run->out = NULL;
	if (err)
		return partial_file_close(&run->partial, err);
	bool replaces = may_replace(path, (*out)->rec);
	*used = string_format("%s%s", tag, replaces ? "" : FAILED_ENDING);
	err = replaces ? output_publish(recording, true) ?: output_finish(recording)
		       : keep_as_failed(*out, *used, path);
	return partial_file_close(&run->partial, err);
}

struct error *count_write_companions(struct report *functions, const char *tag,
				     const struct export_options *options, double threshold)
{
	AUTO_FREE char *graph_path = string_format(TAG_FOLDER "/cg.%s.out", tag);
	AUTO_FREE char *table_path = string_format(TAG_FOLDER "/cg.%s.annot.txt", tag);
	AUTO(output_drop) struct output *graph = NULL;
	AUTO(output_drop) struct output *table = NULL;
	AUTO(error_drop) struct error *table_err = open_companion(table_path, tag, &table);
	struct error *err = open_companion(graph_path, tag, &graph) ?: take(&table_err);
	if (!err)
		err = export_profile(exporter_named("callgrind"), functions->profile, options,
				     graph)
			      ?: output_finish(graph);
	return err ?: annotation_write(functions, threshold, table) ?: output_finish(table);
}
