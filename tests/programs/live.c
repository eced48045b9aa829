// Programs to attach to, and programs that wait. The first argument names one.
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "work.h"

enum { THREAD_COUNT = 50, ROUNDS = 10 };

KEEP static void *from_the_start(void *unused)
{
	prctl(PR_SET_NAME, "early");
	for (;;) {
		burn(100000);
		usleep(10000);
	}
	return unused;
}

KEEP static void *started_later(void *unused)
{
	burn_ms(5);
	return unused;
}

// Says when 50 threads are at work, and then starts a short one every 50 ms until its input ends.
KEEP static void crowd(void)
{
	pthread_t thread;
	for (int i = 0; i < THREAD_COUNT; i++)
		pthread_create(&thread, NULL, from_the_start, NULL);
	usleep(20000);
	puts("ready");
	fflush(stdout);
	while (poll(&(struct pollfd){ STDIN_FILENO, POLLIN }, 1, 50) == 0) {
		pthread_create(&thread, NULL, started_later, NULL);
		pthread_join(thread, NULL);
	}
}

static long clock_us(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

// Its locals cover what earlier calls left on the stack.
KEEP static void sleeper(long us)
{
	volatile char locals[1000];
	locals[0] = 0;
	nanosleep(&(struct timespec){ 0, us * 1000 }, NULL);
	locals[1] = locals[0];
}

KEEP static void worker(long us)
{
	for (long end = clock_us() + us; clock_us() < end;)
		burn(5000);
}

// Sleeps four times as long as it works, and prints how many microseconds it really slept.
KEEP static void naps(long us, int rounds)
{
	long slept = 0;
	for (int i = 0; i < rounds; i++) {
		worker(us / 4);
		slept -= clock_us();
		sleeper(us);
		slept += clock_us();
	}
	printf("%ld\n", slept);
}

int main(int count, char **words)
{
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	if (count != 2)
		return 2;
	if (strcmp(words[1], "crowd") == 0)
		crowd();
	else if (strcmp(words[1], "long") == 0)
		naps(60000, ROUNDS);
	else
		naps(400, 150 * ROUNDS);
	puts("finished");
	return 0;
}
