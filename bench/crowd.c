// crowd N: N threads wait for each other, and then each names itself and allocates 10 blocks.
#include <pthread.h>
#include <stdlib.h>

static pthread_barrier_t all_started, all_done;

static void *work(void *unused)
{
	pthread_barrier_wait(&all_started);
	for (int i = 0; i < 10; i++) {
		void *volatile block = malloc(100);
		free(block);
	}
	pthread_setname_np(pthread_self(), "worker");
	pthread_barrier_wait(&all_done);
	return unused;
}

int main(int count, char **words)
{
	unsigned thread_count = count > 1 ? strtoul(words[1], NULL, 10) : 1;
	pthread_attr_t attributes;
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, 1 << 17);
	pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
	pthread_barrier_init(&all_started, NULL, thread_count);
	pthread_barrier_init(&all_done, NULL, thread_count + 1);
	for (unsigned i = 0; i < thread_count; i++) {
		pthread_t thread;
		if (pthread_create(&thread, &attributes, work, NULL) != 0)
			return 1;
	}
	pthread_barrier_wait(&all_done);
	return 0;
}
