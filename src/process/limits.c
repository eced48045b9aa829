#include "process/limits.h"

#include <fcntl.h>
#include <sys/resource.h>

#include "base/array.h"

static struct {
	int resource;
	bool is_raised;
	struct rlimit first;
} limits[] = { { RLIMIT_NOFILE }, { RLIMIT_MEMLOCK }, { RLIMIT_AS }, { RLIMIT_DATA } };

void limits_raise(void)
{
	for (size_t i = 0; i < COUNT_OF(limits); i++) {
		struct rlimit *first = &limits[i].first;
		if (!limits[i].is_raised && getrlimit(limits[i].resource, first) == 0)
			limits[i].is_raised = setrlimit(limits[i].resource,
							&(struct rlimit){ first->rlim_max,
									  first->rlim_max }) == 0;
	}
}

void limits_restore(void)
{
	for (size_t i = 0; i < COUNT_OF(limits); i++)
		if (limits[i].is_raised)
			setrlimit(limits[i].resource, &limits[i].first);
}

bool limits_are_tight(void)
{
	// A run that has ended has already closed a few descriptors, such as those for passing on
	// signals. So having only that many left counts as tight.
	enum { SPARE = 7 };
	int fds[SPARE];
	size_t count = 0;
	while (count < SPARE && (fds[count] = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0)) >= 0)
		count++;
	for (size_t i = 0; i < count; i++)
		close(fds[i]);
	return count < SPARE;
}
