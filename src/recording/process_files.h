// The files that each process was given, which tell apart the many compilers of a build.
#pragma once

#include "recording/recording.h"

// Walks a process's files: start with *position = 0, and stop at NULL.
const char *process_next_file(const struct recording *rec, uint32_t process, size_t *position);

// A few of them for a narrow column, source files first: "src/a.c and 2 more". The caller owns it.
char *process_files_summary(const struct recording *rec, uint32_t process);

// `name`, which is the process's or one of its threads', and then its main file: "cc1 src/a.c". A
// recording of a single process needs no file to tell it apart. The caller owns it.
char *process_title(const struct recording *rec, uint32_t process, text_id name);
