// heap [MODE]: each mode allocates what its comment lists. It uses no stdio, which would allocate.
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../../../include/sear.h"
#include "traced.h"

CALLED void *keep(void *block)
{
	CHECK(block);
	return block;
}

CALLED void churn(void)
{
	for (int i = 0; i < 1000; i++)
		free(keep(malloc(100)));
	STAY();
}

CALLED void leak(size_t size)
{
	keep(malloc(size));
	STAY();
}

CALLED void spike(void)
{
	void *first = keep(calloc(1000, 1000));
	free(keep(malloc(500000)));
	free(first);
	STAY();
}

// 8 blocks of 10 + 20 + 40 + 64 + 128 + 256 + 300 + 400 bytes.
CALLED void family(void)
{
	free(keep(reallocarray(keep(realloc(keep(realloc(NULL, 10)), 20)), 4, 10)));
	void *block = NULL;
	CHECK(posix_memalign(&block, 64, 64) == 0);
	free(keep(block));
	free(keep(aligned_alloc(64, 128)));
	free(keep(memalign(64, 256)));
	free(keep(valloc(300)));
	free(keep(pvalloc(400)));
	STAY();
}

// In all 100,000 + 777 + 1,500,000 + 1,218 bytes, of which 1,500,777 are in use at the peak.
CALLED void known(void)
{
	churn();
	leak(777);
	spike();
	family();
	STAY();
}

// Stage N leaks N * 1000 bytes, and keeps 50 more until the next.
CALLED void request(int number)
{
	static void *cache;
	free(cache);
	cache = keep(malloc(50));
	churn();
	leak(number * 1000UL);
	STAY();
}

static void *mailbox[64];

// Each round allocates 24 + 40 bytes. Blocks pass between threads, which reuse addresses.
CALLED void *trade(void *unused)
{
	for (int i = 0; i < 20000; i++) {
		void *block = keep(realloc(keep(malloc(24)), 40));
		free(__atomic_exchange_n(&mailbox[i % 64], block, __ATOMIC_ACQ_REL));
	}
	return unused;
}

CALLED void trades(void)
{
	pthread_t threads[4];
	for (int i = 0; i < 4; i++)
		CHECK(pthread_create(&threads[i], NULL, trade, NULL) == 0);
	for (int i = 0; i < 4; i++)
		pthread_join(threads[i], NULL);
	for (int i = 0; i < 64; i++)
		free(mailbox[i]);
}

// 10 blocks of 32 bytes, of which 7 are released.
CALLED void pool(void)
{
	static char room[10][32];
	for (int i = 0; i < 10; i++)
		SEAR_ALLOCATED(room[i], 32);
	for (int i = 0; i < 7; i++)
		SEAR_RELEASED(room[i]);
	STAY();
}

// The child releases its copy of the parent's 1000 bytes, which the parent leaks, and leaks 20.
CALLED void forks(void)
{
	void *block = keep(malloc(1000));
	if (fork() == 0) {
		free(block);
		leak(20);
		_exit(0);
	}
	wait(NULL);
	STAY();
}

CALLED void on_signal(int number)
{
	leak(number);
	STAY();
}

// A frame of unknown size needs its frame pointer. At depth 0, a signal handler leaks SIGUSR1
// bytes.
CALLED void descend(int depth)
{
	keep(alloca(depth + 1));
	if (depth)
		descend(depth - 1);
	else
		raise(SIGUSR1);
	if (depth % 100 == 5)
		leak(1000 + depth);
	STAY();
}

// Has 4321 bytes, and says so, until its input ends.
CALLED void holds(void)
{
	char byte;
	void *block = keep(malloc(4321));
	CHECK(write(STDOUT_FILENO, "ready\n", 6) == 6 && read(STDIN_FILENO, &byte, 1) == 0);
	free(block);
}

#ifdef OWN_ALLOCATOR
CALLED void *rpmalloc(size_t size)
{
	return sbrk((intptr_t)size);
}
#endif

int main(int count, char **words)
{
	const char *mode = count > 1 ? words[1] : "known";
	if (strcmp(mode, "known") == 0)
		known();
	for (int number = 1; strcmp(mode, "requests") == 0 && number <= 3; number++)
		request(number);
	if (strcmp(mode, "trades") == 0)
		trades();
	if (strcmp(mode, "pool") == 0)
		pool();
	if (strcmp(mode, "forks") == 0)
		forks();
	if (strcmp(mode, "holds") == 0)
		holds();
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = on_signal }, NULL);
	if (strcmp(mode, "descend") == 0)
		descend(count > 2 ? 305 : 10);
	return 0;
}
