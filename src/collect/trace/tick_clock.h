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

static inline uint64_t tick_clock_now_ns(struct tick_clock clock)
{
	return tick_clock_ns(clock, trace_ordered_ticks());
}
