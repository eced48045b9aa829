// Starts so many threads, which all wait in a system call, and makes the translator hand the
// process back unless their number has done that. The first then gets a signal, whose handler needs
// the thread's own pointers.
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "translator/arch/risc/layout.h"

enum { LARGEST_PAGE = 64 << 10, STACK_SIZE = 256 << 10 };

static int ends[2];
static __thread int own_number;
static _Atomic int seen_number, signals, started;

static void on_signal(int number)
{
	(void)number;
	seen_number = own_number;
	signals++;
}

static void *wait_for_end(void *number)
{
	char byte;
	own_number = (int)(long)number;
	started++;
	return (void *)read(ends[0], &byte, 1);
}

int main(int argc, char **argv)
{
	pthread_t first, later;
	pthread_attr_t attributes;
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_SIZE);
	signal(SIGUSR1, on_signal);
	if (argc != 2 || pipe(ends) || pthread_create(&first, &attributes, wait_for_end, (void *)7))
		return 1;
	while (!started)
		usleep(1000);
	usleep(100000); // for it to reach its call
	for (int count = atoi(argv[1]); count > 1; count--) {
		if (pthread_create(&later, &attributes, wait_for_end, NULL))
			return 1;
		// On RISC-V a handler returns through the kernel's vdso, which no slot may replace.
		raise(SIGUSR1);
	}
	munmap((void *)(SHARED_START - LARGEST_PAGE), LARGEST_PAGE);
	int before = signals;
	pthread_kill(first, SIGUSR1);
	while (signals == before)
		usleep(1000);
	printf("%d signals, the last for thread %d\n", signals, seen_number);
	return 0;
}
