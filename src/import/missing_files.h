// The binaries of another tool's profile that cannot give names. There may be hundreds, so one note
// tells of them all.
#pragma once

#include "unwind/code_files.h"

// A zeroed one is empty.
struct missing_files {
	struct buffer list; // the first few, and why
	size_t count;
};

// Ends the search for a file's binary, which it owns. The file gets it, or if there is an error is
// listed as missing. Returns `err`.
struct error *missing_files_settle(struct missing_files *missing, struct code_file *file,
				   struct binary *binary, struct error *err);
// Adds the note if any are missing, symbolizes with the others, and releases both.
void missing_files_finish(struct missing_files *missing, struct code_files *files);
