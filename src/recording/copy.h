#pragma once

#include "base/output.h"
#include "recording/reader.h"

// Writes the file's tables as they now are in memory, and its events, up to writer_finish().
struct error *recording_copy(const struct recording_file *file, struct output *out);
