// Its loop runs until a clock says so.
#include <time.h>

volatile double sum;

static __attribute__((noinline)) void until_late(long end_ns)
{
	struct timespec now;
	do {
		for (int i = 0; i < 100000; i++)
			sum += 1;
		clock_gettime(CLOCK_MONOTONIC, &now);
	} while (now.tv_sec * 1000000000 + now.tv_nsec < end_ns);
}

int main(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	until_late(now.tv_sec * 1000000000 + now.tv_nsec + 50000000);
}
