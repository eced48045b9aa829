// Looking at a running process from outside.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

// Returns how many bytes could be read, from the first on.
size_t process_read(pid_t tid, uint64_t address, void *out, size_t size);

struct thread_status {
	char state; // as ps shows it
	// Bit N-1 stands for signal N. `pending` counts signals sent to this very thread.
	uint64_t pending;
};

// False if the thread is gone.
bool thread_status_read(pid_t tid, struct thread_status *out);

// Opens the file behind a mapping of a process, even if it has lost its name or lies in another
// root. Returns -1 if no way leads to that inode.
int process_open_mapped_file(pid_t pid, const char *path, uint64_t start, uint64_t end,
			     uint64_t inode);
