// Works on the main thread, in a signal handler, below a function of the C library, and on a second
// thread.
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>

#include "work.h"

KEEP static void handler(int number)
{
	(void)number;
	burn_ms(60);
}

KEEP static int compare(const void *left, const void *right)
{
	burn_ms(60);
	return *(const int *)left - *(const int *)right;
}

KEEP static void *worker(void *unused)
{
	burn_ms(60);
	return unused;
}

int main(void)
{
	burn_ms(60);
	signal(SIGUSR1, handler);
	raise(SIGUSR1);
	int pair[] = { 2, 1 };
	qsort(pair, 2, sizeof(*pair), compare);
	pthread_t thread;
	pthread_create(&thread, NULL, worker, NULL);
	return pthread_join(thread, NULL);
}
