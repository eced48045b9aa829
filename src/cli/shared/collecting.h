// What the commands that run and record a program have in common.
#pragma once

#include "analysis/profile/report.h"
#include "cli/shared/flags.h"
#include "cli/shared/serving.h"
#include "workflow/record.h"

extern const struct flag collecting_flags[];

struct error *read_debug_folders(const struct arguments *arguments);

struct collection;
typedef struct error *summary_function(const struct collection *collection,
				       const struct recording_file *file);

struct collection {
	struct record_job job;	     // each command sets its `collector` and `options`
	summary_function *summarize; // or NULL for print_summary()
	char *made_path, *path_beside;
	const struct attachment *attachment; // or NULL
	bool serve, announce_steps;
	struct serving_options serving;
};

struct error *read_labels(const struct arguments *arguments, struct record_job *job);

// Release *out even if the call fails. read_collection() reads -o, --open and the flags above.
// read_built_collection() reads the flags of a command that builds, and checks at once that its
// output can be written.
struct error *read_collection(const struct arguments *arguments, struct collection *out);
struct error *read_built_collection(const struct arguments *arguments, struct collection *out);
// For a run whose -o names something else than a recording.
void keep_recording_beside(const char *export_path, struct collection *collection);
// Reads --pid, or without it takes the whole machine. Release *out even if the call fails.
struct error *read_attachment(const struct arguments *arguments, struct attachment *out);
void collection_release(struct collection *collection);

static inline bool is_failure_to_start(int status)
{
	return status == STATUS_CANNOT_EXECUTE || status == STATUS_NOT_FOUND;
}

// The closing summary on standard error, and its parts: the head with the hottest rows, and what
// was written.
summary_function print_summary;
// Also hands out the profile that it loaded, which is to be released even if the call fails, and
// the table that it printed, unless `table` is NULL.
struct error *print_hottest(const struct collection *collection, const struct recording_file *file,
			    struct profile **profile, struct report **table);
void print_files(const struct record_job *job, bool has_rows);

// Records, prints the summary, and serves if that was asked for. Sets the status to exit with.
struct error *collect(const struct collection *collection, const struct launch *launch,
		      int *status);
