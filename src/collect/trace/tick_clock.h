// Turns the CPU's ticks into nanoseconds from the start of the recording.
#pragma once

#include <stdint.h>

#include "wire/tracer.h"

struct tick_clock {
	uint64_t start_ticks;
	uint64_t scale; // nanoseconds for 2^32 ticks
};

// Takes a millisecond, and is then right to about one part in 10,000.
struct tick_clock tick_clock_start(void);

static inline uint64_t tick_clock_span_ns(struct tick_clock clock, uint64_t ticks)
{
	return (unsigned __int128)ticks * clock.scale >> 32;
}

static inline uint64_t tick_clock_ns(struct tick_clock clock, uint64_t ticks)
{
	return ticks > clock.start_ticks ? tick_clock_span_ns(clock, ticks - clock.start_ticks) : 0;
}

// A faster form of the clock for the two seconds after a base time, in which a 64-bit
// multiplication cannot overflow.
struct near_clock {
	uint64_t base_ticks, base_ns, fraction, scale;
	uint64_t reach; // in ticks
};

static inline struct near_clock near_clock_at(struct tick_clock clock, uint64_t ticks)
{
	ticks = ticks > clock.start_ticks ? ticks : clock.start_ticks;
	return (struct near_clock){ ticks, tick_clock_ns(clock, ticks),
				    (uint32_t)((ticks - clock.start_ticks) * clock.scale),
				    clock.scale, INT64_MAX / (clock.scale | 1) };
}

// Both `ticks` and the result count from the base.
static inline int64_t near_clock_ns(struct near_clock near, uint64_t ticks)
{
	return (int64_t)((ticks * near.scale + near.fraction) >> 32);
}

static inline uint64_t tick_clock_now_ns(struct tick_clock clock)
{
	return tick_clock_ns(clock, trace_ordered_ticks());
}
