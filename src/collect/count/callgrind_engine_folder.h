// The temporary folder that valgrind writes to. Each process has a log, a last part counts.PID, and
// earlier parts counts.PID.N. Those are numbered from 1 again after an exec, so a thread moves each
// away before the next program can overwrite it.
//
// Valgrind ends a program whose counts it cannot write. So the folder stays for as long as any
// process runs under it, and a sweeper removes it if sear is gone by then.
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "base/error.h"
#include "base/sweeper.h"
#include "process/proc.h"

#define COUNTS_PREFIX "counts."
#define LOG_PREFIX "log."

struct callgrind_folder {
	char *path;
	char *mirror; // inside it; see callgrind_engine_copies.h
	struct sweeper sweeper;
	int watch, stop;
	pthread_t thread;
	bool is_watched, lost_part;
	atomic_size_t moved_count;
	size_t taken_count;
};

// Call it before starting any thread.
struct error *callgrind_folder_new(struct callgrind_folder **out);
struct error *callgrind_folder_watch(struct callgrind_folder *folder);
// False if a part was overwritten before it could be moved.
bool callgrind_folder_stop_watching(struct callgrind_folder *folder);
// The path of the next early part, or NULL. The caller owns both the path and the file.
char *callgrind_folder_next_part(struct callgrind_folder *folder);

// Appends, in rising order.
void callgrind_folder_list_processes(const char *path, struct pid_list *out);
bool callgrind_folder_has_last_part(const char *path, pid_t pid);

// Removes it, now or when the last process has ended. False if something stays in the mirror.
bool callgrind_folder_remove(struct callgrind_folder *folder);
void callgrind_folder_free(struct callgrind_folder *folder);
DEFINE_DROP(callgrind_folder)
