// Four threads each write to all 4,096 lines of one array, 200 times. With an argument, a fast
// timer interrupts them.
#include <pthread.h>
#include <signal.h>
#include <sys/time.h>

enum { THREADS = 4, ROUNDS = 200, LINES = 4096 };
static _Alignas(64) volatile char lines[LINES][64];
static volatile int has_ticked;

static void tick(int number)
{
	has_ticked = number;
}

static __attribute__((noipa)) void sweep(void)
{
#pragma GCC unroll 1
	for (int i = 0; i < LINES; i++)
		lines[i][0] = 1;
}

static void *work(void *argument)
{
	for (int round = 0; round < ROUNDS; round++)
		sweep();
	return argument;
}

int main(int count, char **words)
{
	(void)words;
	pthread_t threads[THREADS];
	signal(SIGALRM, tick);
	if (count > 1)
		setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 300 }, { 0, 300 } }, NULL);
	for (int i = 0; i < THREADS; i++)
		pthread_create(&threads[i], NULL, work, NULL);
	// The signals go to the other threads.
	sigset_t all;
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, NULL);
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
}
