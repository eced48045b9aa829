#include "moves.h"

#include <time.h>

#include "common/system.h"

enum { COUNTERS = 31, CACHE_LINE = 64, NAP_NS = 1000 * 1000, MAX_NAPS = 2000 };

// The moves under way. Threads would slow each other down with a single counter.
static struct {
	_Alignas(CACHE_LINE) uint32_t count;
} counters[COUNTERS];
static __thread uint32_t *own_counter; // during a move
// It holds a process id, since a child that is forked meanwhile gets a copy and must not wait.
static uint32_t paused_process;

static void nap(uint32_t *futex, uint32_t value)
{
	struct timespec timeout = { 0, NAP_NS };
	system_call(SYS_futex, futex, FUTEX_WAIT, value, &timeout);
}

void move_begin(void)
{
	for (;;) {
		own_counter = &counters[(uintptr_t)&own_counter % COUNTERS].count;
		__atomic_fetch_add(own_counter, 1, __ATOMIC_SEQ_CST);
		uint32_t paused = __atomic_load_n(&paused_process, __ATOMIC_SEQ_CST);
		if (!paused || paused != system_call(SYS_getpid))
			return;
		move_end();
		while (LOAD(&paused_process))
			nap(&paused_process, paused);
	}
}

void move_end(void)
{
	if (own_counter)
		__atomic_fetch_sub(own_counter, 1, __ATOMIC_RELEASE);
	own_counter = NULL;
}

bool moves_pause(void)
{
	__atomic_store_n(&paused_process, system_call(SYS_getpid), __ATOMIC_SEQ_CST);
	size_t naps = 0;
	for (size_t i = 0; i < COUNTERS; i++)
		for (uint32_t count;
		     (count = __atomic_load_n(&counters[i].count, __ATOMIC_SEQ_CST));) {
			if (naps++ == MAX_NAPS)
				return false;
			nap(&counters[i].count, count);
		}
	return true;
}

void moves_resume(void)
{
	STORE(&paused_process, 0);
}
