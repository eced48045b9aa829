// Opens what a reader was given, ready for analysis.
#pragma once

#include "recording/reader.h"

// The newest recording in the current folder, owned by the caller.
struct error *input_find_newest(char **path);

// A recording that was cut off before it got its names gets them now, if its binaries remain.
struct error *input_open(const char *path, struct recording_file **out);
