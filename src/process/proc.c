#include "process/proc.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "base/text.h"
#include "process/loaded_image.h"
#include "process/roots.h"

size_t process_read(pid_t tid, uint64_t address, void *out, size_t size)
{
	struct iovec local = { out, size };
	struct iovec remote = { (void *)(uintptr_t)address, size };
	ssize_t got = process_vm_readv(tid, &local, 1, &remote, 1, 0);
	// Some containers block that call, and still allow this.
	if (got < 0 && (errno == EPERM || errno == ENOSYS)) {
		AUTO_FREE char *path = string_format("/proc/%d/mem", tid);
		AUTO(fd_close) int fd = open(path, O_RDONLY | O_CLOEXEC);
		got = fd < 0 ? -1 : pread(fd, out, size, (off_t)address);
	}
	return got < 0 ? 0 : got;
}

void process_read_each(pid_t tid, const uint64_t *addresses, size_t count, void *out, size_t size)
{
	struct iovec remote[32];
	for (size_t done = 0; done < count;) {
		size_t wanted = MIN(count - done, COUNT_OF(remote));
		for (size_t i = 0; i < wanted; i++)
			remote[i] = (struct iovec){ (void *)(uintptr_t)addresses[done + i], size };
		struct iovec local = { (char *)out + done * size, wanted * size };
		ssize_t got = process_vm_readv(tid, &local, 1, remote, wanted, 0);
		if (got < 0 && (errno == EPERM || errno == ENOSYS)) {
			wanted = 1;
			got = (ssize_t)process_read(tid, addresses[done], local.iov_base, size);
		}
		// The kernel stops at the first address that it cannot read.
		size_t whole = got < 0 ? 0 : (size_t)got / size;
		done += whole;
		if (whole < wanted)
			memset((char *)out + done++ * size, 0, size);
	}
}

static const char *status_field(const char *status, const char *label)
{
	const char *found = strstr(status, label);
	return found ? found + strlen(label) : "0";
}

bool thread_status_read(pid_t tid, struct thread_status *out)
{
	AUTO_FREE char *path = string_format("/proc/%d/task/%d/status", tid, tid);
	AUTO_BUFFER struct buffer contents = { 0 };
	if (buffer_read_file(&contents, path) != 0)
		return false;
	const char *status = buffer_text(&contents);
	out->state = *status_field(status, "\nState:\t");
	out->pending = strtoull(status_field(status, "\nSigPnd:\t"), NULL, 16);
	return true;
}

// The last number on its line, or with `first` the first.
static long status_number(const char *status, const char *label, bool first)
{
	char *at = (char *)status_field(status, label);
	long number = strtol(at, &at, 10);
	while (!first && *at == '\t')
		number = strtol(at + 1, &at, 10);
	return number;
}

bool process_status_read(pid_t tid, struct process_status *out)
{
	AUTO_FREE char *path = string_format("/proc/%d/status", tid);
	AUTO_BUFFER struct buffer contents = { 0 };
	if (buffer_read_file(&contents, path) != 0 || !contents.count)
		return false;
	const char *status = buffer_text(&contents);
	out->pid = (pid_t)status_number(status, "\nTgid:\t", true);
	out->parent = (pid_t)status_number(status, "\nPPid:\t", true);
	out->tracer = (pid_t)status_number(status, "\nTracerPid:\t", true);
	out->own_pid = (pid_t)status_number(status, "\nNStgid:\t", false) ?: out->pid;
	out->owner = status_number(status, "\nUid:\t", true);
	return true;
}

// As proc(5) numbers the fields of a `stat` file.
enum { STATE = 3, USER = 14, KERNEL, CHILDREN_USER, CHILDREN_KERNEL };
enum { START = 22, MAPPED, CODE = 26, STACK = 28, FIELD_COUNT };

// Owns `path`. Sets the name and the state of `out`.
static bool read_stat(char *path, struct thread_stat *out, uint64_t fields[FIELD_COUNT])
{
	AUTO_FREE char *owned = path;
	AUTO(fd_close) int fd = open(owned, O_RDONLY | O_CLOEXEC);
	char text[1024] = { 0 };
	char *name = fd >= 0 && read(fd, text, sizeof(text) - 1) > 0 ? strchr(text, '(') : NULL;
	char *at = name ? strrchr(name, ')') : NULL;
	if (!at || strlen(at) < strlen(") R"))
		return false;
	snprintf(out->name, sizeof(out->name), "%.*s", (int)(at - name - 1), name + 1);
	out->state = at[strlen(") ")];
	at += strlen(") R");
	for (size_t i = STATE + 1; i < FIELD_COUNT; i++)
		fields[i] = strtoull(at, &at, 10);
	return true;
}

static uint64_t ticks_to_ns(uint64_t ticks)
{
	return ticks * (NS_PER_SECOND / sysconf(_SC_CLK_TCK));
}

bool thread_stat_read(pid_t tid, struct thread_stat *out)
{
	uint64_t fields[FIELD_COUNT];
	if (!read_stat(string_format("/proc/%d/task/%d/stat", tid, tid), out, fields))
		return false;
	out->user_ns = ticks_to_ns(fields[USER]);
	out->kernel_ns = ticks_to_ns(fields[KERNEL]);
	out->start_since_boot_ns = ticks_to_ns(fields[START]);
	out->mapped_bytes = fields[MAPPED];
	out->code_start = fields[CODE];
	out->stack_start = fields[STACK];
	return true;
}

bool process_times_read(pid_t pid, struct process_times *out)
{
	uint64_t fields[FIELD_COUNT];
	if (!read_stat(string_format("/proc/%d/stat", pid), &(struct thread_stat){ 0 }, fields))
		return false;
	*out = (struct process_times){ ticks_to_ns(fields[USER]), ticks_to_ns(fields[KERNEL]),
				       ticks_to_ns(fields[CHILDREN_USER]),
				       ticks_to_ns(fields[CHILDREN_KERNEL]) };
	return true;
}

static int by_pid(const void *left, const void *right)
{
	return COMPARE(*(const pid_t *)left, *(const pid_t *)right);
}

void pid_list_sort(struct pid_list *list)
{
	array_sort(list, by_pid);
}

bool pid_list_has(const struct pid_list *sorted, pid_t pid)
{
	return sorted->count && bsearch(&pid, sorted->items, sorted->count, sizeof(pid), by_pid);
}

static void list_numbers(const char *path, struct pid_list *out)
{
	DIR *folder = opendir(path);
	if (!folder)
		return;
	for (struct dirent *entry; (entry = readdir(folder));) {
		pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
		if (pid > 0)
			array_push(out, pid);
	}
	closedir(folder);
	pid_list_sort(out);
}

void list_processes(struct pid_list *out)
{
	list_numbers("/proc", out);
}

void list_threads(pid_t pid, struct pid_list *out)
{
	AUTO_FREE char *path = string_format("/proc/%d/task", pid);
	list_numbers(path, out);
}

// "START-END PERMISSIONS OFFSET DEVICE INODE PATH"
struct mapped_range mapped_range_parse(char *line)
{
	char *at = strchr(line, ' ');
	if (!at || strlen(at) < strlen(" r-xp"))
		return (struct mapped_range){ .path = "" };
	struct mapped_range range = { strtoull(line, &line, 16), .is_executable = at[3] == 'x' };
	range.end = strtoull(line + 1, NULL, 16);
	range.file_offset = strtoull(at + strlen(" r-xp"), &at, 16);
	at += strspn(at, " ");
	range.inode = strtoull(at + strcspn(at, " "), &at, 10);
	range.path = at + strspn(at, " ");
	return range;
}

// Owns `path`. Devices are not compared: overlay and btrfs report different ones to stat and perf.
static int open_if_inode(char *path, uint64_t inode)
{
	AUTO_FREE char *owned = path;
	struct stat info;
	if (stat(owned, &info) != 0 || !S_ISREG(info.st_mode))
		return -1;
	AUTO(fd_close) int fd = open(owned, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	return fd >= 0 && fstat(fd, &info) == 0 && (!inode || info.st_ino == inode) ? fd_take(&fd)
										    : -1;
}

// Inode numbers repeat across file systems, so the descriptor must also have the file's name.
static int open_if_named(const char *folder, int number, const char *path, uint64_t inode)
{
	AUTO_FREE char *link = string_format("%s/%d", folder, number);
	char target[PATH_MAX] = "";
	return readlink(link, target, sizeof(target) - 1) > 0 && text_starts_with(target, path)
		       ? open_if_inode(take(&link), inode)
		       : -1;
}

static int open_by_descriptor(pid_t pid, const char *path, uint64_t inode)
{
	AUTO_FREE char *folder = string_format("/proc/%d/fd", pid);
	// A JIT compiler may map one memfd thousands of times, in a server with as many
	// descriptors.
	static _Atomic int last_found;
	int fd = open_if_named(folder, last_found, path, inode);
	AUTO_ARRAY struct pid_list numbers = { 0 };
	if (fd < 0)
		list_numbers(folder, &numbers);
	for (size_t i = 0; fd < 0 && i < numbers.count; i++)
		if ((fd = open_if_named(folder, numbers.items[i], path, inode)) >= 0)
			last_found = numbers.items[i];
	return fd;
}

int process_open_mapped_file(pid_t pid, const char *path, uint64_t start, uint64_t end,
			     uint64_t inode, const char **root)
{
	*root = process_root(pid);
	int fd = open_if_inode(string_format("%s%s", *root, path), inode);
	if (fd < 0 && **root) // after a chroot, /proc gives paths as we see them
		fd = open_if_inode(string_copy(path), inode);
	// A process that has ended already may have lived where an earlier one did.
	for (size_t i = 1; fd < 0 && inode && process_root_at(i); i++)
		if ((fd = open_if_inode(string_format("%s%s", process_root_at(i), path), inode)) >=
		    0)
			*root = process_root_at(i);
	if (fd < 0)
		fd = open_if_inode(string_format("/proc/%d/exe", pid), inode);
	if (fd < 0) // only for privileged users
		fd = open_if_inode(
			string_format("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid, start, end),
			inode);
	if (fd < 0 && inode)
		fd = open_by_descriptor(pid, path, inode);
	return fd < 0 && inode ? process_rebuild_image(pid, start, inode) : fd;
}
