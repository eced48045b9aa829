// Copies a recording to a new file.
#pragma once

#include "base/output.h"
#include "recording/reader.h"

// Writes the file's tables as they now are in memory, and its events. The copy of a damaged
// file is left unfinished, so that it cannot pass for a whole run.
struct error *recording_copy(const struct recording_file *file, struct output *out);

typedef bool event_filter(const void *context, enum stream_id stream, const uint64_t *values);
// The same, with only the events that `keeps` is true of.
struct error *recording_copy_some(const struct recording_file *file, event_filter *keeps,
				  const void *context, struct output *out);
