// Counts, totals and rooflines exist only once the program has ended. Until then their collectors
// keep what they know in a second recording, NAME.partial, which stays only if the run comes to no
// result.
#pragma once

#include "base/output.h"
#include "recording/recording.h"

#define PARTIAL_ENDING ".partial"

// A zeroed struct means that there is no partial file, as for a recording that goes to a pipe.
struct partial_file {
	char *path;
	int fd;
	bool is_rewritten;  // what an earlier run left there is gone
	bool holds_results; // for the collector to set
};

// Call it before the program starts, so that the program finds the same file names in its folder in
// every run. The file is readable by no more users than the result.
void partial_file_open(struct partial_file *partial, const struct output *result);
// Empties the file, and returns an output to it that the caller owns, or NULL. Call it at most
// once.
struct output *partial_file_rewrite(struct partial_file *partial);
// A collector may instead replace the whole file, as often as it likes. `write` must write a whole
// recording, including writer_finish(). If anything fails, the file stays as it was.
void partial_file_replace(struct partial_file *partial,
			  struct error *(*write)(void *context, struct output *out), void *context);
// Takes the run's error, which may be NULL, and returns it. If the file stays with results of this
// run, the error's advice names it.
struct error *partial_file_close(struct partial_file *partial, struct error *err);

// A recording with the same strings and facts as `rec`, marked as incomplete.
struct recording *partial_recording_new(const struct recording *rec);
