// threads COUNT [KILOBYTES]: that many threads, each busy for 50 ms of CPU time below that much
// stack. The first 34% of each one's time is in `early`, and the rest in `late`.
#include <pthread.h>
#include <stdlib.h>

#include "../tests/programs/work.h"

static int depth;

KEEP static void early(long milliseconds)
{
	burn_ms(milliseconds);
	__asm__ volatile(""); // no tail call
}

KEEP static void late(long milliseconds)
{
	burn_ms(milliseconds);
	__asm__ volatile("");
}

static void *work(void *unused)
{
	recurse(depth, early, 17);
	recurse(depth, late, 33);
	return unused;
}

int main(int count, char **words)
{
	long thread_count = count > 1 ? strtol(words[1], NULL, 10) : 0;
	depth = count > 2 ? (int)strtol(words[2], NULL, 10) * 1024 / 192 : 0;
	pthread_t *threads = calloc(thread_count + 1, sizeof(*threads));
	for (long i = 0; i < thread_count; i++)
		if (!threads || pthread_create(&threads[i], NULL, work, NULL) != 0)
			abort();
	for (long i = 0; i < thread_count; i++)
		pthread_join(threads[i], NULL);
	free(threads);
	return 0;
}
