#include "workflow/count.h"

#include "workflow/tags.h"

const char *const engine_names[ENGINE_COUNT] = { "translator", "callgrind" };

enum engine default_engine(void)
{
#ifdef __x86_64__
	return ENGINE_TRANSLATOR;
#else
	return ENGINE_CALLGRIND;
#endif
}

struct error *count_collector(const void *options, struct collector_run *run)
{
	const struct count_settings *settings = options;
	return count_program(&settings->counter, run->launch, run->rec, run->out, &run->status);
}

// From best to worst. A program that always exits with 1 can still be followed from run to run.
enum ending { ENDED_WELL, ENDED_WITH_STATUS, ENDED_EARLY };

static enum ending ending_of(const struct recording *rec)
{
	if (recording_number(rec, "exit_signal") || recording_number(rec, "incomplete"))
		return ENDED_EARLY;
	return recording_number(rec, "exit_status") ? ENDED_WITH_STATUS : ENDED_WELL;
}

static bool may_replace(const char *path, const struct recording *rec)
{
	if (ending_of(rec) == ENDED_WELL)
		return true;
	AUTO(recording_file_drop) struct recording_file *earlier = NULL;
	AUTO(error_drop) struct error *err = recording_file_open(path, &earlier);
	return err || ending_of(rec) <= ending_of(earlier->rec);
}

struct error *count_to_tag(const struct record_job *job, const char *tag, struct collector_run *run,
			   struct recording_file **out, char **used)
{
	AUTO_FREE char *path = tag_path(tag);
	AUTO(output_drop) struct output *recording = NULL;
	struct error *err = output_open(path, &recording);
	if (err)
		return err;
	run->out = recording;
	err = record_to_output(job, run, out);
	run->out = NULL;
	if (err)
		return err;
	bool replaces = may_replace(path, (*out)->rec);
	*used = string_format("%s%s", tag, replaces ? "" : FAILED_ENDING);
	if (!replaces) {
		free(recording->path);
		recording->path = tag_path(*used);
	}
	err = output_publish(recording, replaces);
	return err ? err : output_finish(recording);
}

char *tag_callgrind_path(const char *tag)
{
	return string_format(TAG_FOLDER "/cg.%s.out", tag);
}

char *tag_table_path(const char *tag)
{
	return string_format(TAG_FOLDER "/cg.%s.annot.txt", tag);
}
