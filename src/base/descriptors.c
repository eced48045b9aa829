#include "base/descriptors.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

void close_descriptors_from(int first)
{
	if (syscall(SYS_close_range, first, UINT_MAX, 0) == 0)
		return;
	// Linux has that call since 5.9. Closing `first` now leaves a descriptor free for the list.
	close(first);
	int list = open("/proc/self/fd", O_RDONLY | O_DIRECTORY);
	_Alignas(struct dirent64) char entries[4096];
	for (long size; (size = syscall(SYS_getdents64, list, entries, sizeof(entries))) > 0;) {
		for (long offset = 0; offset < size;) {
			const struct dirent64 *entry = (const void *)(entries + offset);
			int fd = (int)strtol(entry->d_name, NULL, 10);
			if (entry->d_name[0] != '.' && fd >= first && fd != list)
				close(fd);
			offset += entry->d_reclen;
		}
	}
	if (list >= 0)
		close(list);
}
