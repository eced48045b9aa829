// Waiting on a 32-bit word, which may lie in memory that sear shares with the program.
#pragma once

#include <limits.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"

// Returns at once unless the word holds `value`, and may return early.
static inline void futex_wait(const volatile void *word, uint32_t value, uint64_t timeout_ns)
{
	struct timespec timeout = timespec_from_ns(timeout_ns);
	syscall(SYS_futex, word, FUTEX_WAIT, value, &timeout, NULL, 0);
}

static inline void futex_wake_all(const volatile void *word)
{
	syscall(SYS_futex, word, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
}
