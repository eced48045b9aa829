// limits KERNEL ROUNDS: loops whose traffic and limits follow from the source.
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define KERNEL static __attribute__((noinline))
#define BARRIER() __asm__ volatile("" : : : "memory")
#define FOUR_TIMES(work) (work, work, work, work)

enum { SMALL = 500, ROWS = 2048 };
double a[SMALL], b[SMALL], result;
static volatile sig_atomic_t is_over;

// 8 KB, which fit into any L1.
KERNEL void small(long rounds)
{
	for (long round = 0; round < rounds; round++) {
		for (int i = 0; i < SMALL; i++)
			a[i] = ((b[i] * 0.5 + 1) * b[i] + 2) * b[i];
		BARRIER();
	}
}

// Three quarters of the flops are in the first inner loop.
KERNEL void nested(long rounds)
{
	for (long round = 0; round < rounds; round++) {
		for (int i = 0; i < SMALL; i++)
			a[i] = (b[i] * 0.5 + 1) * b[i];
		BARRIER();
		for (int i = 0; i < SMALL; i++)
			b[i] = a[i] * 0.25;
		BARRIER();
	}
}

KERNEL void recurrence(long rounds)
{
	for (long round = 0; round < rounds; round++)
		for (int i = 1; i < SMALL; i++) {
			a[i] = (a[i - 1] + b[i]) * 0.5;
			BARRIER();
		}
}

// Each round reads one array, and writes another that is first read in and later written back.
KERNEL void streams(long rounds, double *to, const double *from, long count)
{
	for (long round = 0; round < rounds; round++) {
		for (long i = 0; i < count; i++)
			to[i] = 3 * from[i];
		BARRIER();
	}
}

// Each access is to another line, and no L1 holds them all.
KERNEL void columns(long rounds, long *table, long stride)
{
	for (long round = 0; round < rounds; round++)
		for (long *at = table; at < table + ROWS * stride; at += stride)
			__asm__ volatile("" : : "r"(*(volatile long *)at));
}

// The same, as a compiler unrolls it: each store's own stride is 16 times the loop's.
KERNEL void unrolled(long rounds, long *table, long stride)
{
	for (long round = 0; round < rounds; round++)
		for (long *at = table; at < table + ROWS * stride;)
			FOUR_TIMES(FOUR_TIMES((*(volatile long *)at = 0, at += stride)));
}

KERNEL void chase(long rounds)
{
	static void *volatile cell = (void *)&cell;
	void *volatile *at = &cell;
	for (long i = 0; i < rounds * SMALL; i++)
		at = *at;
}

// Whether an addition waits for the one before is up to the data.
KERNEL void histogram(long rounds, const unsigned char *bins)
{
	for (long round = 0; round < rounds; round++)
		for (int i = 0; i < SMALL; i++)
			a[bins[i]] += 1.5;
}

// Neither flops nor bytes.
KERNEL void hash(long rounds)
{
	unsigned long sum = 1;
	for (long i = 0; i < rounds * SMALL; i++)
		sum = (sum ^ i) * 0x9e3779b97f4a7c15;
	__asm__ volatile("" : : "r"(sum));
}

// One cycle through all lines, in an order that no prefetcher follows.
static void **linked(void **cells, long lines)
{
	for (long i = 0; i < lines; i++)
		cells[8 * i] = &cells[8 * ((i * 1664525 + 1013904223) % lines)];
	return cells;
}

KERNEL void far_chase(long rounds, void *volatile *at)
{
	for (long i = 0; i < rounds * SMALL; i++)
		at = *at;
}

static inline double now(void)
{
	struct timespec time;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
	return time.tv_sec + time.tv_nsec / 1e9;
}

KERNEL void by_clock_gettime(void)
{
	for (double start = now(); now() - start < 0.1;)
		small(100);
}

KERNEL void by_clock(void)
{
	clock_t start = clock();
	do
		small(100);
	while (clock() - start < CLOCKS_PER_SEC / 10);
}

// It reads the clock in each round, but their number is fixed.
KERNEL void stopwatch(long rounds)
{
	for (long round = 0; round < rounds; round++) {
		double start = now();
		small(100);
		result += now() - start;
	}
}

static void end(int number)
{
	is_over = number;
}

KERNEL void by_timer(void)
{
	timer_t timer;
	signal(SIGALRM, end);
	timer_create(CLOCK_PROCESS_CPUTIME_ID, NULL, &timer);
	timer_settime(timer, 0, &(struct itimerspec){ .it_value = { 0, 400000000 } }, NULL);
	while (!is_over)
		small(100);
}

static void *filled(long size)
{
	return memset(aligned_alloc(4096, size), 1, size);
}

int main(int count, char **words)
{
	long rounds = count > 2 ? atol(words[2]) : 0, size = count > 3 ? atol(words[3]) : 0;
	if (strcmp(words[1], "small") == 0)
		small(rounds);
	else if (strcmp(words[1], "nested") == 0)
		nested(rounds);
	else if (strcmp(words[1], "recurrence") == 0)
		recurrence(rounds);
	else if (strcmp(words[1], "streams") == 0)
		streams(rounds, filled(size), filled(size), size / 8);
	else if (strcmp(words[1], "columns") == 0)
		columns(rounds, filled(ROWS * size), size / 8);
	else if (strcmp(words[1], "unrolled") == 0)
		unrolled(rounds, filled(ROWS * size), size / 8);
	else if (strcmp(words[1], "chase") == 0)
		chase(rounds);
	else if (strcmp(words[1], "histogram") == 0)
		histogram(rounds, filled(4096));
	else if (strcmp(words[1], "hash") == 0)
		hash(rounds);
	else if (strcmp(words[1], "far_chase") == 0)
		far_chase(rounds, linked(filled(size), size / 64));
	else if (strcmp(words[1], "clock_gettime") == 0)
		by_clock_gettime();
	else if (strcmp(words[1], "clock") == 0)
		by_clock();
	else if (strcmp(words[1], "timer") == 0)
		by_timer();
	else
		stopwatch(rounds);
}
