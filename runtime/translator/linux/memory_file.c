#include "translator/linux/memory_file.h"

#include <unistd.h>

#include "translator/engine/blocks.h"

// Until the program opens such a file, its writes cost nothing more.
static bool was_opened;

static bool is_named_mem(const char *path)
{
	size_t length = strlen(path);
	return text_equal(path, "mem") || (length > 4 && text_equal(path + length - 4, "/mem"));
}

static void note_open(uint64_t path)
{
	// The kernel has just read it, so it is a text.
	if (is_named_mem((const char *)path))
		was_opened = true;
}

// It may be another process's file, which costs only a new translation.
static void note_write(int fd, long offset, long size)
{
	char path[64];
	descriptor_path(fd, path, sizeof(path));
	if (!text_after(path, "/proc/") || !is_named_mem(path))
		return;
	if (offset == -1)
		offset = system_call(SYS_lseek, fd, 0, SEEK_CUR) - size;
	translator_lock();
	blocks_invalidate(offset, offset + size);
	translator_unlock();
}

void memory_file_note_call(long number, const uint64_t arguments[6], long result)
{
	if (number == SYS_open)
		note_open(arguments[0]);
	else if (number == SYS_openat || number == SYS_openat2)
		note_open(arguments[1]);
	else if (was_opened && (number == SYS_write || number == SYS_writev))
		note_write(arguments[0], -1, result);
	else if (was_opened &&
		 (number == SYS_pwrite64 || number == SYS_pwritev || number == SYS_pwritev2))
		note_write(arguments[0], arguments[3], result);
}
