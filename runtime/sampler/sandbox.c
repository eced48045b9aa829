#include "sandbox.h"

#include <linux/seccomp.h>

#include "channel.h"
#include "real.h"
#include "threads.h"
#include "tick.h"

static bool is_entered;

bool sandbox_is_entered(void)
{
	return LOAD(&is_entered);
}

static void leave(void)
{
	// The child of a vfork has no timers, and shares this memory with its parent.
	if (sandbox_is_entered() || !channel_is_own_process())
		return;
	threads_stop_timers();
	STORE(&is_entered, true);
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

// With all their arguments declared, these end in a jump. A child of clone() then never returns
// through a frame that is not on its stack.
EXPORTED int wrapped_prctl(int option, long a, long b, long c, long d) __asm__("prctl");
EXPORTED long wrapped_syscall(long number, long a, long b, long c, long d, long e,
			      long f) __asm__("syscall");

int wrapped_prctl(int option, long a, long b, long c, long d)
{
	if (prctl_is_dangerous(option, (int)a, b))
		leave();
	return real()->prctl(option, a, b, c, d);
}

long wrapped_syscall(long number, long a, long b, long c, long d, long e, long f)
{
	if ((number == SYS_prctl && prctl_is_dangerous((int)a, (int)b, c)) ||
	    (number == SYS_seccomp && installs_filter((int)a == SECCOMP_SET_MODE_STRICT && !(int)b,
						      (int)a == SECCOMP_SET_MODE_FILTER, c)) ||
	    (number == SYS_rt_sigaction && (int)a == TICK_SIGNAL && b))
		leave();
	// The last argument is on the stack, and only a call with the same types can reuse its
	// place.
	return ((__typeof__(wrapped_syscall) *)(void *)real()->syscall)(number, a, b, c, d, e, f);
}
