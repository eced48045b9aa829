// Has a fault for each sanitizer: a data race, a read of memory that was never written, and one
// past the end of a block.
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

static volatile int unguarded;
static atomic_int has_written;

static void *racer(void *unused)
{
	unguarded = 1;
	atomic_store_explicit(&has_written, 1, memory_order_relaxed);
	return unused;
}

int main(int count, char **words)
{
	(void)words;
	pthread_t thread;
	pthread_create(&thread, NULL, racer, NULL);
	while (!atomic_load_explicit(&has_written, memory_order_relaxed))
		continue;
	unguarded = 2;
	pthread_join(thread, NULL);
	volatile char *block = malloc(count);
	// NOLINTNEXTLINE(clang-analyzer-*): these are the faults
	if (block[0] == 7 || block[count] == 7)
		unguarded = 3;
	free((void *)block);
	return 0;
}
