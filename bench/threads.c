// 64 threads, each busy for 50 ms of CPU time.
#include <pthread.h>

#include "../tests/programs/work.h"

enum { THREAD_COUNT = 64 };

static void *work(void *unused)
{
	burn_ms(50);
	return unused;
}

int main(void)
{
	pthread_t threads[THREAD_COUNT];
	for (int i = 0; i < THREAD_COUNT; i++)
		pthread_create(&threads[i], NULL, work, NULL);
	for (int i = 0; i < THREAD_COUNT; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
