// server MODE REQUESTS [SLOW]: serves so many requests, each of which calls handle(), parse() and
// reply(). Request number SLOW also calls stall(), which sleeps for half a second.
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include "traced.h"

static long requests, slow = -1;
static const char *mode;
static jmp_buf landing;

static UNTRACED int is(const char *name)
{
	return strcmp(mode, name) == 0;
}

CALLED void parse(void)
{
	STAY();
}

CALLED void stall(void)
{
	usleep(500000);
	STAY();
}

// With -finstrument-functions, its exit lies lower on the stack than its entry.
CALLED void reply(long size)
{
	volatile char text[size];
	text[0] = 0;
	STAY();
}

CALLED void handle(long number)
{
	parse();
	if (number == slow)
		stall();
	reply(1 + number % 200);
	STAY();
}

CALLED void give_up(long depth)
{
	if (depth == 0)
		longjmp(landing, 1);
	if (depth > 0)
		give_up(depth - 1);
	STAY();
}

CALLED void serve(void)
{
	int jumps = is("jumps");
	for (volatile long number = 0; number < requests; number++) {
		if (jumps && number % 7 == 0 && !setjmp(landing))
			give_up(number % 5);
		handle(number);
	}
	if (is("crashes"))
		*(volatile int *)NULL = 0; // NOLINT: the crash is the point
	if (is("waits")) {
		CHECK(write(STDOUT_FILENO, "served\n", 7) == 7);
		pause();
	}
	STAY();
}

CALLED void on_tick(int number)
{
	(void)number;
	STAY();
}

CALLED void *chatter(void *unused)
{
	for (;;)
		handle(0);
	return unused;
}

CALLED void in_coroutine(void)
{
	serve();
	STAY();
}

// It returns in the child first.
CALLED void spawn(void)
{
	stall();
	if (fork())
		wait(NULL);
	STAY();
}

// Its callers are long gone from any ring when the last request is served.
CALLED void listen_at(long depth)
{
	static ucontext_t own, other;
	static char stack[1 << 16];
	if (depth) {
		listen_at(depth - 1);
	} else if (is("switches")) {
		getcontext(&other);
		other.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) };
		other.uc_link = &own;
		makecontext(&other, in_coroutine, 0);
		swapcontext(&own, &other);
	} else if (is("forks") && fork()) {
		wait(NULL);
	} else if (is("forks_twice")) {
		// No traced call comes between the two.
		pid_t first = fork(), second = fork();
		serve();
		CHECK((!first || !second || wait(NULL) > 0) && (!second || wait(NULL) > 0));
	} else {
		serve();
	}
	STAY();
}

int main(int count, char **words)
{
	char signal_stack[1 << 16];
	pthread_t thread;
	mode = words[1];
	requests = strtol(words[2], NULL, 10);
	slow = count > 3 ? strtol(words[3], NULL, 10) : -1;
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 });
	if (is("ticks")) {
		sigaltstack(&(stack_t){ .ss_sp = signal_stack, .ss_size = sizeof(signal_stack) },
			    NULL);
		sigaction(SIGALRM,
			  &(struct sigaction){ .sa_handler = on_tick, .sa_flags = SA_ONSTACK },
			  NULL);
		setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 200 }, { 0, 200 } }, NULL);
	}
	if (is("threads"))
		CHECK(pthread_create(&thread, NULL, chatter, NULL) == 0);
	if (is("spawns"))
		spawn();
	listen_at(is("deep") ? 50000 : 2);
	signal(SIGALRM, SIG_IGN);
	return 0;
}
