#include "translator/linux/own_file.h"

#include <fcntl.h>

#include "translator/base/vm_areas.h"

bool names_own_file(const struct thread *thread, uint64_t path)
{
	const char *text = program_text(path);
	const char *process = text ? text_after(text, "/proc/") : NULL;
	if (!process)
		return false;
	if (text_equal(process, "self/exe") || text_equal(process, "thread-self/exe"))
		return true;
	return text_take_number(&process) == (uint64_t)thread->wire.pid &&
	       text_equal(process, "/exe");
}

static long read_link(uint64_t buffer, int size)
{
	long length = MIN((long)strlen(program_path), size);
	return size <= 0 ? -EINVAL : program_write(buffer, program_path, length) ? length : -EFAULT;
}

uint64_t *followed_path(long number, uint64_t arguments[6])
{
	switch (number) {
	case SYS_open:
		return arguments[1] & O_NOFOLLOW ? NULL : &arguments[0];
	case SYS_openat:
		return arguments[2] & O_NOFOLLOW ? NULL : &arguments[1];
	case SYS_stat:
	case SYS_access:
		return &arguments[0];
	case SYS_faccessat:
	case SYS_openat2:
		return &arguments[1];
	case SYS_newfstatat:
	case SYS_faccessat2:
		return arguments[3] & AT_SYMLINK_NOFOLLOW ? NULL : &arguments[1];
	case SYS_statx:
		return arguments[2] & AT_SYMLINK_NOFOLLOW ? NULL : &arguments[1];
	default:
		return NULL;
	}
}

bool own_file_redirect(const struct thread *thread, long number, uint64_t arguments[6],
		       long *result)
{
	const uint64_t *link = number == SYS_readlink	  ? &arguments[0]
			       : number == SYS_readlinkat ? &arguments[1]
							  : NULL;
	if (link && names_own_file(thread, link[0])) {
		*result = read_link(link[1], link[2]);
		return true;
	}
	uint64_t *path = followed_path(number, arguments);
	if (path && names_own_file(thread, *path))
		*path = (uint64_t)program_path;
	return false;
}
