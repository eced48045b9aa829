#include "collect/stat/usage.h"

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
		*out = usage_cpu_ns(usage);
	else
		return false;
	return true;
}
