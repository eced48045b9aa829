#include "process/lifeline.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

// This replaces the C library's list of robust futexes, which is unused since sear has no robust
// mutexes. A robust pthread mutex would not do here: it keeps its list pointers in the shared
// memory, where the program could overwrite them.
static struct robust_list_head lifelines;

void lifeline_hold(uint32_t *word)
{
	static struct robust_list entry = { &lifelines.list };
	lifelines = (struct robust_list_head){ { &entry },
					       (long)((uintptr_t)word - (uintptr_t)&entry) };
	if (syscall(SYS_set_robust_list, &lifelines, sizeof(lifelines)) == 0)
		*word = syscall(SYS_gettid);
}

void lifeline_release(void)
{
	lifelines.list.next = &lifelines.list;
}
