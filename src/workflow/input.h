// Opens the input of a command that reads recordings, ready for analysis.
#pragma once

#include "recording/reader.h"

// The newest recording in the current folder or among its tags, owned by the caller.
struct error *input_find_newest(char **path);

// Whether this names a tag, a file, a folder or standard input.
bool input_exists(const char *name);

// `name` is a recording, a tag, a folder that holds recordings, a file that an importer knows, or
// "-" for such a file on standard input. A recording that was cut off before it was symbolized is
// symbolized now, if its binaries remain.
struct error *input_open(const char *name, struct recording_file **out);
