// A program whose profile follows from its source: `check_large` does three times the work of
// `check_small`, and both do it below 2,000 frames of one recursion, far beyond the 64 KB of stack
// that the kernel hands to a profiler.
#include <stdint.h>
#include <stdio.h>

#define KEEP_FRAME __attribute__((noinline))

enum { DEPTH = 2000, ROUNDS = 10, NUMBERS = 150000 };

static inline uint64_t next_in_sequence(uint64_t n)
{
	return n % 2 ? 3 * n + 1 : n / 2;
}

KEEP_FRAME static uint64_t count_steps(uint64_t repeats)
{
	uint64_t steps = 0;
	for (uint64_t i = 0; i < repeats * NUMBERS; i++)
		for (uint64_t n = i % NUMBERS + 1; n != 1; n = next_in_sequence(n))
			steps++;
	return steps;
}

KEEP_FRAME static uint64_t descend(int depth, uint64_t repeats)
{
	volatile uint64_t locals[8] = { repeats };
	return depth ? descend(depth - 1, locals[0]) : count_steps(locals[0]);
}

KEEP_FRAME static uint64_t check_large(void)
{
	return descend(DEPTH, 3);
}

KEEP_FRAME static uint64_t check_small(void)
{
	return descend(DEPTH, 1);
}

int main(void)
{
	uint64_t steps = 0;
	for (int round = 0; round < ROUNDS; round++)
		steps += check_large() + check_small();
	printf("%llu steps\n", (unsigned long long)steps);
	return 0;
}
