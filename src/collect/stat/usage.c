#include "collect/stat/usage.h"

#include <errno.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/clock.h"

void usage_wait(struct child *child, struct rusage *out)
{
	// Unlike the library's waitid(), the system call gives the usage too.
	siginfo_t info;
	*out = (struct rusage){ 0 };
	TEMP_FAILURE_RETRY(syscall(SYS_waitid, P_PID, child->pid, &info, WEXITED | WNOWAIT, out));
	child_wait(child);
}

bool usage_count(const struct rusage *usage, const struct event_choice *event, uint64_t *out)
{
	if (event->modes != MODES_ALL)
		return false;
	if (event_is(event, "context_switches"))
		*out = usage->ru_nvcsw + usage->ru_nivcsw;
	else if (event_is(event, "page_faults"))
		*out = usage->ru_minflt + usage->ru_majflt;
	else if (event_is(event, "minor_faults"))
		*out = usage->ru_minflt;
	else if (event_is(event, "major_faults"))
		*out = usage->ru_majflt;
	else if (event_is(event, "cpu_clock"))
		*out = (usage->ru_utime.tv_sec + usage->ru_stime.tv_sec) * NS_PER_SECOND +
		       (usage->ru_utime.tv_usec + usage->ru_stime.tv_usec) * NS_PER_US;
	else
		return false;
	return true;
}
