// Looking at a running process from outside.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

// Returns how many bytes could be read, from the first on. A failure sets errno.
size_t process_read(pid_t tid, uint64_t address, void *out, size_t size);
// Reads `size` bytes from each of `count` addresses, in few system calls. The bytes of one that
// cannot be read whole are set to zero.
void process_read_each(pid_t tid, const uint64_t *addresses, size_t count, void *out, size_t size);

struct thread_status {
	char state; // as ps shows it
	// Bit N-1 stands for signal N. `pending` counts signals sent to this very thread.
	uint64_t pending;
};

// False if the thread is gone.
bool thread_status_read(pid_t tid, struct thread_status *out);

struct process_status {
	pid_t pid, parent, tracer;
	pid_t own_pid; // in its own namespace
	uid_t owner;
};

// Reads the status of the process that has this thread. If it is gone, returns false and leaves
// *out as it was.
bool process_status_read(pid_t tid, struct process_status *out);

struct thread_stat {
	char name[64];
	char state;
	uint64_t user_ns, kernel_ns; // in steps of 10 ms
	uint64_t start_since_boot_ns;
	uint64_t mapped_bytes, code_start, stack_start; // of its process
};

bool thread_stat_read(pid_t tid, struct thread_stat *out);

// The CPU time of all threads of a process, and of its descendants that were waited for, in steps
// of 10 ms.
struct process_times {
	uint64_t user_ns, kernel_ns, children_user_ns, children_kernel_ns;
};

bool process_times_read(pid_t pid, struct process_times *out);

struct pid_list {
	pid_t *items;
	size_t count, capacity;
};

// Both append, in rising order.
void list_processes(struct pid_list *out);
void list_threads(pid_t pid, struct pid_list *out);
bool pid_list_has(const struct pid_list *sorted, pid_t pid);
void pid_list_sort(struct pid_list *list);

struct mapped_range {
	uint64_t start, end, file_offset, inode;
	const char *path;
	bool is_executable;
};

// Reads a line of /proc/PID/maps. The path is borrowed from it.
struct mapped_range mapped_range_parse(char *line);

// Opens the file behind a mapping of a process, even if it has lost its name or lies in another
// root. If no way leads to that inode, it gives what loaded_image.h can rebuild, or -1. *root is as
// from process_root().
int process_open_mapped_file(pid_t pid, const char *path, uint64_t start, uint64_t end,
			     uint64_t inode, const char **root);
