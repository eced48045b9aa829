// Reads the source files that a recording names. A recording may come from anyone, and so may the
// paths in it. A source file is therefore read only if its name is that of source code and the
// recording holds a digest of its very contents, which nobody can forge without having the file.
#pragma once

#include "base/error.h"
#include "recording/recording.h"

// Adds the digest of every source file that the frames name and that can be read.
void source_files_record(struct recording *rec);

struct error *source_file_read(const struct recording *rec, const char *path, struct buffer *out);

// Without the digest, for text that only the user sees. `path` must be absolute.
bool source_file_read_unchecked(const char *path, struct buffer *out);
