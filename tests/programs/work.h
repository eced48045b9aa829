// Work of a known size, and stacks of a known shape.
#pragma once

#include <stdint.h>
#include <time.h>

#ifdef __clang__
#define KEEP __attribute__((noinline, unused))
#else
#define KEEP __attribute__((noipa, unused))
#endif

// About a millisecond for each million.
KEEP static void burn(uint64_t rounds)
{
	for (uint64_t i = 0, x = 1; i < rounds; i++) {
		x = x * x + i;
		__asm__ volatile("" : "+r"(x));
	}
}

KEEP static long thread_cpu_ms(void)
{
	struct timespec now;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

KEEP static void burn_ms(long milliseconds)
{
	for (long end = thread_cpu_ms() + milliseconds; thread_cpu_ms() < end;)
		burn(500000);
}

// Calls `leaf` below depth + 1 frames of about 200 bytes.
KEEP static void recurse(int depth, void (*leaf)(long), long argument)
{
	volatile char locals[168];
	locals[0] = 0;
	// Without this, newer Clangs keep only the two bytes that are used.
	__asm__ volatile("" : : "m"(locals));
	if (depth)
		recurse(depth - 1, leaf, argument);
	else
		leaf(argument);
	locals[1] = locals[0];
}
