// The binaries of another tool's profile that cannot give names. There may be hundreds, so one note
// tells of them all.
#pragma once

#include "base/error.h"
#include "recording/recording.h"

// A zeroed one is empty.
struct missing_files {
	struct buffer list; // the first few, and why
	size_t count;
};

void missing_files_add(struct missing_files *missing, const char *path, const struct error *why);
// Adds the note if there are any, and releases the list.
void missing_files_finish(struct missing_files *missing, struct recording *rec);
