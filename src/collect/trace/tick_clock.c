#include "collect/trace/tick_clock.h"

#include "base/clock.h"
#include "base/memory.h"

enum { READINGS = 16 };

struct reading {
	uint64_t ticks, ns;
};

// Reads both clocks several times, and returns the pair that was read closest together.
static struct reading read_both_clocks(void)
{
	struct reading best = { 0 };
	uint64_t shortest = UINT64_MAX;
	for (int i = 0; i < READINGS; i++) {
		uint64_t before = trace_ordered_ticks();
		uint64_t ns = clock_now_ns();
		uint64_t span = trace_ordered_ticks() - before;
		if (span < shortest) {
			shortest = span;
			best = (struct reading){ before + span / 2, ns };
		}
	}
	return best;
}

struct tick_clock tick_clock_start(void)
{
	struct reading first = read_both_clocks();
	struct timespec pause = timespec_from_ns(NS_PER_MS);
	while (nanosleep(&pause, &pause) != 0)
		continue;
	struct reading second = read_both_clocks();
	return (struct tick_clock){ second.ticks,
				    ((unsigned __int128)(second.ns - first.ns) << 32) /
					    MAX(second.ticks - first.ticks, 1) };
}
