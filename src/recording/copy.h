// Copies a recording to a new file.
#pragma once

#include "base/output.h"
#include "recording/reader.h"

// Writes the file's tables as they now are in memory, and its events, and marks the copy as
// finished.
struct error *recording_copy(const struct recording_file *file, struct output *out);
