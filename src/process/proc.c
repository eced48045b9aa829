#include "process/proc.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include "base/buffer.h"

size_t process_read(pid_t tid, uint64_t address, void *out, size_t size)
{
	struct iovec local = { out, size };
	struct iovec remote = { (void *)(uintptr_t)address, size };
	ssize_t got = process_vm_readv(tid, &local, 1, &remote, 1, 0);
	return got < 0 ? 0 : got;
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

int process_open_mapped_file(pid_t pid, const char *path, uint64_t start, uint64_t end,
			     uint64_t inode)
{
	int fd = open_if_inode(string_copy(path), inode);
	if (fd < 0)
		fd = open_if_inode(string_format("/proc/%d/root%s", pid, path), inode);
	if (fd < 0)
		fd = open_if_inode(string_format("/proc/%d/exe", pid), inode);
	if (fd < 0) // only for privileged users
		fd = open_if_inode(
			string_format("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid, start, end),
			inode);
	return fd;
}
