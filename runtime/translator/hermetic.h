// Random numbers and clocks that are the same in every run. An instruction takes a nanosecond, and
// a wait that times out takes as long as was asked.
#pragma once

#include "translator/thread.h"

// Like program_call().
long hermetic_call(struct thread *thread, long number, uint64_t arguments[6]);
// RDTSC, or with `with_core` RDTSCP.
void hermetic_read_time_stamp(struct thread *thread, bool with_core);

// SplitMix64.
static inline uint64_t scramble(uint64_t number)
{
	number *= 0x9e3779b97f4a7c15UL;
	number = (number ^ number >> 30) * 0xbf58476d1ce4e5b9UL;
	number = (number ^ number >> 27) * 0x94d049bb133111ebUL;
	return number ^ number >> 31;
}
