// Ends the sampling of a process that is about to make it dangerous: a seccomp filter could kill
// the process for the system calls of our handler, and without that handler our signal is fatal.
#include <linux/seccomp.h>
#include <stdarg.h>

#include "channel.h"
#include "real.h"
#include "threads.h"
#include "tick.h"

enum { MAX_ARGUMENTS = 6 };

static void leave(void)
{
	// The child of a vfork has no timers, and must not close its parent's channel.
	if (channel_is_open() && channel_is_own_process())
		threads_stop_timers();
}

// With no filter, the call only asks whether the kernel has that feature.
static bool installs_filter(bool is_strict, bool is_filter, long filter)
{
	return is_strict || (is_filter && filter);
}

static bool prctl_is_dangerous(long option, long mode, long filter)
{
	return option == PR_SET_SECCOMP &&
	       installs_filter(mode == SECCOMP_MODE_STRICT, mode == SECCOMP_MODE_FILTER, filter);
}

static void read_arguments(va_list list, long *arguments, size_t count)
{
	for (size_t i = 0; i < count; i++)
		arguments[i] = va_arg(list, long);
}

EXPORTED int prctl(int option, ...)
{
	long a[4];
	va_list list;
	va_start(list, option);
	read_arguments(list, a, 4);
	va_end(list);
	if (prctl_is_dangerous(option, (int)a[0], a[1]))
		leave();
	return real()->prctl(option, a[0], a[1], a[2], a[3]);
}

EXPORTED long syscall(long number, ...)
{
	long a[MAX_ARGUMENTS];
	va_list list;
	va_start(list, number);
	read_arguments(list, a, MAX_ARGUMENTS);
	va_end(list);
	if ((number == SYS_prctl && prctl_is_dangerous((int)a[0], (int)a[1], a[2])) ||
	    (number == SYS_seccomp &&
	     installs_filter((int)a[0] == SECCOMP_SET_MODE_STRICT && !(int)a[1],
			     (int)a[0] == SECCOMP_SET_MODE_FILTER, a[2])) ||
	    (number == SYS_rt_sigaction && (int)a[0] == TICK_SIGNAL && a[1]))
		leave();
	return real()->syscall(number, a[0], a[1], a[2], a[3], a[4], a[5]);
}
