// A thread takes a path for the first time late in its run, and long after another has made it hot.
#include <pthread.h>

enum { TIMES = 1000 };
static volatile int sink;

static __attribute__((noipa)) void rare(void)
{
	sink = 1;
}

// Expect: 2 * TIMES calls of `rare` from the two threads together.
static __attribute__((noipa)) void *steps(void *idle_steps)
{
	for (volatile long left = (long)idle_steps + TIMES; left > 0; left = left - 1)
		if (left <= TIMES)
			rare();
	return NULL;
}

int main(void)
{
	pthread_t thread;
	steps(0);
	return pthread_create(&thread, NULL, steps, (void *)TIMES) || pthread_join(thread, NULL);
}
