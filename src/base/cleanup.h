// Scope-bound release of resources, so that an early return is always safe.
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define AUTO(release) __attribute__((cleanup(release)))
#define AUTO_FREE AUTO(pointer_free)

// Hands on an AUTO pointer and empties the variable.
#define take(variable)                            \
	({                                        \
		__auto_type taken_ = *(variable); \
		*(variable) = NULL;               \
		taken_;                           \
	})

// Defines TYPE_drop() for AUTO from TYPE_free(), which must accept NULL.
#define DEFINE_DROP(type)                                     \
	static inline void type##_drop(struct type **pointer) \
	{                                                     \
		type##_free(*pointer);                        \
	}

static inline void pointer_free(void *variable)
{
	free(*(void **)variable);
}

static inline void fd_close(int *fd)
{
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
}

static inline int fd_take(int *fd)
{
	int taken = *fd;
	*fd = -1;
	return taken;
}

static inline void file_close(FILE **file)
{
	if (*file)
		fclose(*file);
}
