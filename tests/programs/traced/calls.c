// calls [MODE [N]]: each mode makes the calls that its comment lists.
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#include "traced.h"

CALLED void leaf(void)
{
	STAY();
}

CALLED void leaves(long count)
{
	for (long i = 0; i < count; i++)
		leaf();
	STAY();
}

// Entered 177 times for 10, as calls(n) = 1 + calls(n - 1) + calls(n - 2).
CALLED long fib(long n)
{
	long result = n < 2 ? n : fib(n - 1) + fib(n - 2);
	STAY();
	return result;
}

CALLED void *worker(void *count)
{
	pthread_setname_np(pthread_self(), "worker");
	leaves((long)count);
	return NULL;
}

// fib 177, worker 3, leaves 4, leaf 3 * 1000 + 10.
CALLED void known(long unused)
{
	(void)unused;
	pthread_t threads[3];
	for (int i = 0; i < 3; i++)
		CHECK(pthread_create(&threads[i], NULL, worker, (void *)1000) == 0);
	for (int i = 0; i < 3; i++)
		pthread_join(threads[i], NULL);
	leaves(10);
	printf("%ld\n", fib(10));
	STAY();
}

// N threads, 40 at a time, each with 5000 leaves.
CALLED void crowd(long count)
{
	pthread_t threads[40];
	for (; count > 0; count -= 40) {
		for (int i = 0; i < 40; i++)
			CHECK(pthread_create(&threads[i], NULL, worker, (void *)5000) == 0);
		for (int i = 0; i < 40; i++)
			pthread_join(threads[i], NULL);
	}
}

static UNTRACED long now_ns(void)
{
	struct timespec time;
	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000 + time.tv_nsec;
}

CALLED void nap(long microseconds)
{
	usleep(microseconds);
	STAY();
}

// 5 naps of 20 ms, each after 100 leaves. Prints how long they took by its own clock.
CALLED void naps(long unused)
{
	(void)unused;
	long sum = 0;
	for (int i = 0; i < 5; i++) {
		leaves(100);
		long start = now_ns();
		nap(20000);
		sum += now_ns() - start;
	}
	printf("%ld\n", sum);
	STAY();
}

// Parent: 100 leaves, the fork, 10 more. The child has 1000 and returns through this function.
CALLED void forks(long is_raw)
{
	leaves(100);
	pid_t child = is_raw ? (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0) : fork();
	leaves(child ? 10 : 1000);
	int status = 0;
	CHECK(!child || (waitpid(child, &status, 0) == child && status == 0));
}

static volatile sig_atomic_t has_started;

CALLED void *lingerer(void *unused)
{
	leaves(500);
	has_started = 1;
	pause();
	return unused;
}

// A thread with 500 leaves is still alive at the exit.
CALLED void lingers(long unused)
{
	(void)unused;
	pthread_t thread;
	CHECK(pthread_create(&thread, NULL, lingerer, NULL) == 0);
	while (!has_started)
		usleep(1000);
}

// 1000 leaves, then death by signal N.
CALLED void dies(long number)
{
	leaves(1000);
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 });
	raise((int)number);
	STAY();
}

// 7 leaves, and then `known` in the same process.
CALLED void execs(long unused)
{
	(void)unused;
	leaves(7);
	execl("/proc/self/exe", "calls", (char *)NULL);
	STAY();
}

static jmp_buf landing;

CALLED void dive(long depth)
{
	if (depth == 0)
		longjmp(landing, 1);
	if (depth > 0)
		dive(depth - 1);
	STAY();
}

CALLED void attempt(void)
{
	if (!setjmp(landing))
		dive(3);
	STAY();
}

// 10 times: attempt, 4 dives that never return, and then a leaf that this function calls.
CALLED void jumps(long unused)
{
	(void)unused;
	for (int i = 0; i < 10; i++) {
		attempt();
		leaf();
	}
	STAY();
}

static ucontext_t scheduler, coroutines[2];

CALLED void yield(int index)
{
	swapcontext(&coroutines[index], &scheduler);
	STAY();
}

CALLED void coroutine(int index)
{
	for (int i = 0; i < 50; i++) {
		leaves(2);
		yield(index);
	}
	STAY();
}

// Two coroutines, one on a stack inside this frame, each call leaves(2) 50 times. This function
// calls leaf 102 times between them.
CALLED void switches(long unused)
{
	(void)unused;
	static char far_stack[1 << 16];
	char near_stack[1 << 16];
	for (volatile int i = 0; i < 2; i++) {
		getcontext(&coroutines[i]);
		coroutines[i].uc_stack =
			(stack_t){ .ss_sp = i ? near_stack : far_stack, .ss_size = 1 << 16 };
		coroutines[i].uc_link = &scheduler;
		makecontext(&coroutines[i], (void (*)(void))coroutine, 1, i);
	}
	for (volatile int i = 0; i < 102; i++) {
		swapcontext(&scheduler, &coroutines[i % 2]);
		leaf();
	}
	memset(coroutines, 0, sizeof(coroutines));
}

static volatile long handled;

CALLED void in_handler(void)
{
	handled++;
}

CALLED void handler(int number)
{
	(void)number;
	in_handler(); // NOLINT: it is safe
	STAY();
}

// A million leaves under a signal every 50 µs; with N, on a signal stack above all frames of
// leaves. Prints how often the handler ran.
CALLED void signals(long on_own_stack)
{
	char stack[1 << 16];
	CHECK(sigaltstack(&(stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) }, NULL) == 0);
	struct sigaction action = { .sa_handler = handler,
				    .sa_flags = on_own_stack ? SA_ONSTACK : 0 };
	sigaction(SIGALRM, &action, NULL);
	setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 50 }, { 0, 50 } }, NULL);
	leaves(1000000);
	signal(SIGALRM, SIG_IGN);
	sigaltstack(&(stack_t){ .ss_flags = SS_DISABLE }, NULL);
	printf("%ld\n", handled);
	STAY();
}

CALLED void long_handler(int number)
{
	(void)number;
	for (int i = 0; i < 200000; i++)
		in_handler(); // NOLINT: it is safe
}

// 20 handlers, each of which fills more than a buffer, interrupt leaves. Prints how many leaves
// ran.
CALLED void long_signals(long unused)
{
	(void)unused;
	signal(SIGALRM, long_handler);
	long count = 0;
	for (long round = 1; round <= 20; round++) {
		setitimer(ITIMER_REAL, &(struct itimerval){ .it_value = { 0, 100 } }, NULL);
		for (; handled < round * 200000; count++)
			leaf();
	}
	printf("%ld\n", count);
}

static UNTRACED void *idle(void *unused)
{
	return unused;
}

// A worker with 1000 leaves, 2004 events, starts when the limit N is 0.
CALLED void starves(long limit)
{
	pthread_t thread;
	// This one leaves its stack to the next.
	CHECK(pthread_create(&thread, NULL, idle, NULL) == 0);
	pthread_join(thread, NULL);
	setrlimit((int)limit, &(struct rlimit){ 0, 0 });
	CHECK(pthread_create(&thread, NULL, worker, (void *)1000) == 0);
	pthread_join(thread, NULL);
	leaves(10);
	STAY();
}

// Says when it is ready, waits for its input to end, makes N leaves, says so, and calls fib(10).
CALLED void waits(long count)
{
	char byte;
	CHECK(write(STDOUT_FILENO, "ready\n", 6) == 6 && read(STDIN_FILENO, &byte, 1) == 0);
	leaves(count);
	CHECK(write(STDOUT_FILENO, "done\n", 5) == 5);
	usleep(200000);
	CHECK(fib(10) == 55);
}

CALLED void right(long depth);

CALLED void left(long depth)
{
	if (depth) {
		left(depth - 1);
		right(depth - 1);
	}
	STAY();
}

CALLED void right(long depth)
{
	if (depth) {
		right(depth - 1);
		left(depth - 1);
	}
	STAY();
}

int main(int count, char **words)
{
	static const struct {
		const char *name;
		void (*run)(long);
	} modes[] = {
		{ "known", known },	{ "leaves", leaves },	{ "naps", naps },
		{ "forks", forks },	{ "lingers", lingers }, { "dies", dies },
		{ "execs", execs },	{ "jumps", jumps },	{ "switches", switches },
		{ "signals", signals }, { "starves", starves }, { "waits", waits },
		{ "crowd", crowd },	{ "left", left },	{ "long_signals", long_signals },
	};
	for (size_t i = 0; i < sizeof(modes) / sizeof(modes[0]); i++)
		if (strcmp(count > 1 ? words[1] : "known", modes[i].name) == 0)
			modes[i].run(count > 2 ? strtol(words[2], NULL, 10) : 0);
	return 0;
}
