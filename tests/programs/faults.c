// Does some work, waits for a line so that a test can break sear meanwhile, and then ends as its
// argument says. With "floods", that is enough calls and allocations to fill any ring.
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "work.h"

#define UNTRACED __attribute__((no_instrument_function))

enum { EARLY_CALLS = 1000, LATE_CALLS = 400000, CHILDREN = 4200, THREADS = 17000 };

KEEP static void early(void)
{
	free(*(void *volatile *)&(void *){ malloc(100) });
}

KEEP static void late(void)
{
	free(*(void *volatile *)&(void *){ malloc(10) });
}

KEEP static void *in_thread(void *unused)
{
	return unused;
}

UNTRACED static void run_thread(void)
{
	pthread_t thread;
	if (pthread_create(&thread, NULL, in_thread, NULL) == 0)
		pthread_join(thread, NULL);
}

UNTRACED static void say(const char *text)
{
	puts(text);
	fflush(stdout);
}

// Works a little for each plus sign, and returns the number of other bytes in the line.
UNTRACED static long wait_for_line(void)
{
	long size = 0;
	for (int byte; (byte = getchar()) != EOF && byte != '\n';) {
		if (byte == '+')
			burn(10000000);
		else
			size++;
	}
	return size;
}

// More than the translator has slots for.
UNTRACED static void multiply(void)
{
	for (int i = 0; i < CHILDREN; i++) {
		if (fork() == 0)
			_exit(0);
		wait(NULL);
	}
	for (int i = 0; i < THREADS; i++)
		run_thread();
}

// One write that takes as long as its reader likes.
UNTRACED static int write_much(void)
{
	enum { SIZE = 1 << 30 };
	char *zeros = mmap(NULL, SIZE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	fprintf(stderr, "%d\n", getpid());
	while (write(STDOUT_FILENO, zeros, SIZE) > 0)
		continue;
	fputs("finished\n", stderr);
	return 0;
}

int main(int count, char **words)
{
	const char *ending = count > 1 ? words[1] : "";
	if (strcmp(ending, "limit") == 0)
		return (int)sysconf(_SC_OPEN_MAX);
	if (strcmp(ending, "writes") == 0 && signal(SIGPIPE, SIG_IGN) != SIG_ERR)
		return write_much();
	run_thread();
	for (int i = 0; i < EARLY_CALLS; i++)
		early();
	burn(1000000);
	say("ready");
	long size = wait_for_line();
	for (int i = 0; strcmp(ending, "floods") == 0 && i < LATE_CALLS; i++)
		late();
	if (strcmp(ending, "multiplies") == 0)
		multiply();
	printf("finished after %ld bytes\n", size);
	return 3;
}
