#include "translator/linux/hermetic_clock.h"

#include <time.h>

#include "translator/base/vm_areas.h"

// 2030-01-01, so that no file seems to come from the future.
#define FIRST_UNIX_SECOND 1893456000L

int64_t hermetic_elapsed_ns(struct thread *thread)
{
	uint64_t count = thread_instructions(thread);
	int64_t news = MAX((int64_t)(count - thread->hermetic_instructions), 0);
	thread->hermetic_instructions += news;
	return atomic_fetch_add(&shared->hermetic_ns, news) + news;
}

void hermetic_advance_to(struct thread *thread, int64_t ns)
{
	int64_t now = hermetic_elapsed_ns(thread);
	shared->hermetic_ns += MAX(ns - now, 0);
}

int64_t hermetic_epoch_ns(int clock)
{
	bool is_date = clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE ||
		       clock == CLOCK_REALTIME_ALARM || clock == CLOCK_TAI;
	return (is_date ? FIRST_UNIX_SECOND : 1000) * NS_PER_SECOND;
}

int64_t hermetic_clock_ns(struct thread *thread, int clock)
{
	if (clock < 0 || clock == CLOCK_THREAD_CPUTIME_ID || clock == CLOCK_PROCESS_CPUTIME_ID)
		return thread_instructions(thread);
	return hermetic_elapsed_ns(thread) + hermetic_epoch_ns(clock);
}

int64_t real_clock_ns(void)
{
	struct timespec now = { 0 };
	system_call(SYS_clock_gettime, CLOCK_MONOTONIC, &now);
	return now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

int64_t program_read_time(uint64_t address, int64_t unit)
{
	uint64_t parts[2];
	if (!program_read(parts, address, sizeof(parts)) || parts[0] > UINT32_MAX ||
	    parts[1] >= (uint64_t)(NS_PER_SECOND / unit))
		return -1;
	return parts[0] * NS_PER_SECOND + parts[1] * unit;
}

bool program_write_time(uint64_t address, int64_t ns, int64_t unit)
{
	int64_t parts[] = { ns / NS_PER_SECOND, ns % NS_PER_SECOND / unit };
	return program_write(address, parts, sizeof(parts));
}
