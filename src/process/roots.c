#include "process/roots.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/memory.h"

enum { MAX_ROOTS = 128 };

struct view {
	uint64_t mounts, device, inode;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
	struct view view;
	char *prefix;
	int mounts_fd;
} roots[MAX_ROOTS];
static size_t root_count;

static bool read_view(int process, struct view *out)
{
	struct stat mounts;
	struct stat root;
	if (fstatat(process, "ns/mnt", &mounts, 0) != 0 || fstatat(process, "root", &root, 0) != 0)
		return false;
	*out = (struct view){ mounts.st_ino, root.st_dev, root.st_ino };
	return true;
}

static int open_process(pid_t pid)
{
	AUTO_FREE char *path = pid ? string_format("/proc/%d", pid) : string_copy("/proc/self");
	return open(path, O_PATH | O_CLOEXEC);
}

static const char *find_or_add(int process, const struct view *view)
{
	if (!root_count) {
		AUTO(fd_close) int self = open_process(0);
		read_view(self, &roots[0].view);
		roots[root_count++].prefix = "";
	}
	for (size_t i = 0; i < root_count; i++)
		if (memcmp(&roots[i].view, view, sizeof(*view)) == 0)
			return roots[i].prefix;
	// The root and the mount namespace both stay open, since the mounts below the root last
	// only as long as their namespace.
	int root = root_count < MAX_ROOTS ? openat(process, "root", O_PATH | O_CLOEXEC) : -1;
	if (root < 0)
		return "";
	roots[root_count].mounts_fd = openat(process, "ns/mnt", O_RDONLY | O_CLOEXEC);
	roots[root_count].view = *view;
	return roots[root_count++].prefix = string_format("/proc/self/fd/%d", root);
}

const char *process_root(pid_t pid)
{
	AUTO(fd_close) int process = open_process(pid);
	struct view view;
	if (!read_view(process, &view))
		return "";
	pthread_mutex_lock(&lock);
	const char *prefix = find_or_add(process, &view);
	pthread_mutex_unlock(&lock);
	return prefix;
}

const char *process_root_at(size_t index)
{
	pthread_mutex_lock(&lock);
	const char *prefix = index < root_count ? roots[index].prefix : NULL;
	pthread_mutex_unlock(&lock);
	return prefix;
}
