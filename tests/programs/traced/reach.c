// Leaves blocks behind. Those of the functions named lose_* have no pointer to them at exit.
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define SITE static __attribute__((noinline)) void

static void *volatile global, *volatile inside, *volatile empty, *volatile sink;
static __thread void *volatile local;
static pthread_key_t key;
static sem_t is_held;

SITE keep_chain(void)
{
	for (int i = 0; i < 3000; i++) {
		void **link = calloc(1, 24);
		*link = global;
		global = link;
	}
}

SITE keep_oddly(void)
{
	char *large = calloc(1, 1000000);
	inside = large + 999999;
	local = calloc(1, 31);
	empty = malloc(0); // NOLINT(clang-analyzer-optin.portability.UnixAPI)
	pthread_key_create(&key, NULL);
	pthread_setspecific(key, calloc(1, 33));
}

SITE lose_cycle(void)
{
	void **first = calloc(1, 40), **second = calloc(1, 50);
	*first = second;
	*second = first;
	sink = first;
	sink = NULL;
}

// glibc's pointer to the rest of its heap lies inside the last word of this block.
SITE lose_last(void)
{
	sink = calloc(1, 2008);
	sink = NULL;
}

static void *keep_in_thread(void *unused)
{
	void *block = calloc(1, 77);
	local = calloc(1, 78);
	sem_post(&is_held);
	pause();
	free(block);
	return unused;
}

#ifdef JOINS
static void *end_at_once(void *unused)
{
	return unused;
}
#endif

// LeakSanitizer would find stale pointers in the frames of exit().
SITE wipe_stack(void)
{
	volatile char bytes[1 << 16];
	for (size_t i = 0; i < sizeof(bytes); i++)
		bytes[i] = 0;
}

SITE keep_on_stack(void)
{
	void *volatile block = calloc(1, 99);
	wipe_stack();
	exit(!block);
}

int main(int count, char **arguments)
{
#ifndef ALONE
	pthread_t thread;
	sem_init(&is_held, 0, 0);
	pthread_create(&thread, NULL, keep_in_thread, NULL);
	sem_wait(&is_held);
#endif
#ifdef JOINS
	pthread_t ended;
	pthread_create(&ended, NULL, end_at_once, NULL);
	pthread_join(ended, NULL);
#endif
	keep_chain();
	keep_oddly();
	lose_cycle();
	lose_last();
	if (count > 1 && strcmp(arguments[1], "abrupt") == 0)
		_exit(0);
	if (count > 1 && fork() == 0) {
		((void **)global)[1] = calloc(1, 555);
		exit(0);
	}
	wait(NULL);
	keep_on_stack();
}
