// Values that are live across a sled. It fails if one changes. Each loop fills several buffers.
#include <complex.h>
#include <errno.h>
#include <execinfo.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "traced.h"

#ifndef ROUNDS
#define ROUNDS 150000
#endif

typedef double vector __attribute__((vector_size(32)));

CALLED long sum_of(long a, long b, long c, long d, long e, long f, ...)
{
	va_list rest;
	va_start(rest, f);
	double last = va_arg(rest, double);
	va_end(rest);
	return a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + (long)last;
}

long (*volatile target)(long, long, long, long, long, long, ...) = sum_of;

// With all argument registers and rax in use, the jump goes through r10 or r11.
CALLED long tail_through_pointer(long a, long b, long c, long d, long e, long f)
{
	return target(a, b, c, d, e, f, 7.0);
}

static long taken;

CALLED void when_taken(void)
{
	taken++;
}

// At -Os, clang 14 puts a sled between the comparison and a conditional jump.
CALLED void conditional_tail(long value)
{
	if (value == 0)
		when_taken();
}

CALLED vector add_vectors(vector a, vector b)
{
	return a + b;
}

CALLED long double complex turn(long double value)
{
	return value * 3 + value * I;
}

CALLED int walk_own_stack(int depth)
{
	void *frames[64];
	int count = depth ? walk_own_stack(depth - 1) : backtrace(frames, 64);
	STAY();
	return count;
}

// The first sled of a thread takes the slowest path of all.
static UNTRACED void *first_call(void *unused)
{
	errno = EDOM;
	vector sum = add_vectors((vector){ 1, 2, 3, 4 }, (vector){ 10, 20, 30, 40 });
	CHECK(sum[0] == 11 && sum[3] == 44 && errno == EDOM);
	return unused;
}

int main(void)
{
	errno = EDOM;
	for (long i = 0; i < ROUNDS; i++)
		CHECK(tail_through_pointer(i, 1, 2, 3, 4, 5) == i + 77);
	for (long i = 0; i < ROUNDS; i++)
		conditional_tail(i % 3);
	CHECK(taken == ROUNDS / 3);
	for (long i = 0; i < ROUNDS; i++) {
		double x = (double)i;
		vector sum = add_vectors((vector){ x, 1, 2, x }, (vector){ 1, x, x, 3 });
		CHECK(sum[0] == x + 1 && sum[1] == x + 1 && sum[2] == x + 2 && sum[3] == x + 3);
	}
	for (long i = 0; i < ROUNDS; i++) {
		long double complex turned = turn(i + 0.25L);
		CHECK(creall(turned) == i * 3 + 0.75L && cimagl(turned) == i + 0.25L);
	}
	CHECK(errno == EDOM);
	pthread_t thread;
	CHECK(pthread_create(&thread, NULL, first_call, NULL) == 0);
	pthread_join(thread, NULL);
	printf("%d frames\n", walk_own_stack(10));
	return 0;
}
