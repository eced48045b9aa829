// Stacks whose right answer follows from the source. The first argument names one.
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include "work.h"

static char **arguments;
static long ms = 600;

KEEP static void flat(void)
{
	burn_ms(ms);
}

KEEP static void burn_rounds(long rounds)
{
	burn(rounds);
}

KEEP static void caller_three(void)
{
	recurse(2000, burn_rounds, 3 * 100000L);
	recurse(2000, burn_rounds, 3 * 100000L);
	recurse(2000, burn_rounds, 3 * 100000L);
}

KEEP static void caller_one(void)
{
	recurse(2000, burn_rounds, 3 * 100000L);
}

// The two callers have frames of one size and alternate faster than samples come, so nothing in
// the innermost 64 KB tells them apart.
KEEP static void split(void)
{
	for (unsigned seed = 1; thread_cpu_ms() < ms;) {
		burn(rand_r(&seed) % 1000);
		caller_three();
		caller_one();
	}
}

KEEP static void left_leaf(long rounds)
{
	burn(rounds);
}

KEEP static void right_leaf(long rounds)
{
	burn(rounds);
}

KEEP static void below_big_frame(void (*leaf)(long))
{
	static bool is_touched;
	char locals[100 * 1024];
	if (!is_touched)
		memset(locals, 1, sizeof(locals));
	is_touched = true;
	__asm__ volatile("" : : "r"(locals) : "memory");
	leaf(5000);
}

KEEP static void left_caller(void)
{
	below_big_frame(left_leaf);
}

KEEP static void right_caller(void)
{
	below_big_frame(right_leaf);
}

// Two callers beyond the window take turns every few microseconds, and each has its own leaf.
KEEP static void turns(void)
{
	while (thread_cpu_ms() < ms) {
		for (int i = 0; i < 100; i++) {
			left_caller();
			right_caller();
		}
	}
}

KEEP static void deep(void)
{
	recurse(2000, burn_ms, ms);
}

// A tenth of the work is below a deep stack, in bursts of about one sampling period.
KEEP static void seldom_deep(void)
{
	for (unsigned seed = 1; thread_cpu_ms() < ms;) {
		long rounds = 500000 + rand_r(&seed) % 1000000;
		burn(9 * rounds);
		recurse(500, burn_rounds, rounds);
	}
}

KEEP static void huge(void)
{
	recurse(30000, burn_ms, ms);
}

KEEP static void big_frame(void)
{
	char locals[100 * 1024];
	memset(locals, 1, sizeof(locals));
	__asm__ volatile("" : : "r"(locals) : "memory");
	burn_ms(ms);
}

KEEP static void *untouched_array(void *unused)
{
	char locals[20 * 1024];
	__asm__ volatile("" : : "r"(locals) : "memory");
	burn_ms(ms);
	return unused;
}

static void run_in_thread(void *(*run)(void *))
{
	pthread_t thread;
	pthread_create(&thread, NULL, run, NULL);
	pthread_join(thread, NULL);
}

KEEP static void untouched(void)
{
	run_in_thread(untouched_array);
}

KEEP static void handler(int number)
{
	(void)number;
	burn_ms(ms);
}

KEEP static void on_own_stack(void)
{
	signal(SIGUSR1, handler);
	raise(SIGUSR1);
}

static void raise_on(void *memory, size_t size)
{
	sigaltstack(&(stack_t){ .ss_sp = memory, .ss_size = size }, NULL);
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = handler, .sa_flags = SA_ONSTACK },
		  NULL);
	raise(SIGUSR1);
	sigaltstack(&(stack_t){ .ss_flags = SS_DISABLE }, NULL);
}

KEEP static void on_alternate_stack(void)
{
	static char memory[64 * 1024];
	raise_on(memory, sizeof(memory));
}

// Here the interrupted frames lie below the handler's.
KEEP static void on_inner_stack(void)
{
	char memory[32 * 1024];
	raise_on(memory, sizeof(memory));
}

KEEP static void in_child(void)
{
	burn_ms(ms);
}

KEEP static void forked(void)
{
	if (fork() == 0) {
		in_child();
		_exit(0);
	}
	wait(NULL);
}

KEEP static void spawned(void)
{
	pid_t pid;
	posix_spawn(&pid, arguments[0], NULL, NULL, (char *[]){ arguments[0], "deep", "300", NULL },
		    environ);
	wait(NULL);
	recurse(2000, burn_ms, 300);
	execv(arguments[0], (char *[]){ arguments[0], "big_frame", "300", NULL });
}

KEEP static void *worker(void *unused)
{
	prctl(PR_SET_NAME, "worker");
	burn_ms(ms / 20);
	return unused;
}

KEEP static void threads(void)
{
	pthread_t all[64];
	for (int i = 0; i < 64; i++)
		pthread_create(&all[i], NULL, worker, NULL);
	for (int i = 0; i < 64; i++)
		pthread_join(all[i], NULL);
}

KEEP static void *short_deep_worker(void *unused)
{
	recurse(1000, burn_ms, 10);
	return unused;
}

KEEP static void crowd(void)
{
	pthread_t all[200];
	for (int i = 0; i < 200; i++)
		pthread_create(&all[i], NULL, short_deep_worker, NULL);
	for (int i = 0; i < 200; i++)
		pthread_join(all[i], NULL);
}

KEEP static void *short_task(void *rounds)
{
	burn((uintptr_t)rounds);
	return NULL;
}

KEEP static void long_task(long rounds)
{
	burn(rounds);
}

// A quarter of the work is in threads of about a tenth of a sampling period.
KEEP static void short_threads(void)
{
	for (long i = 0; i < ms * 5 / 2; i++) {
		pthread_t thread;
		pthread_create(&thread, NULL, short_task, (void *)100000);
		pthread_join(thread, NULL);
		long_task(300000);
	}
}

// The same in processes of about two periods and a half.
KEEP static void short_processes(void)
{
	for (long i = 0; i < ms / 10; i++) {
		if (fork() == 0) {
			short_task((void *)2500000);
			_exit(0);
		}
		wait(NULL);
		long_task(7500000);
	}
}

KEEP static void first_third(void)
{
	burn_ms(ms / 90);
}

KEEP static void *busy_worker(void *unused)
{
	first_third();
	burn_ms(ms / 45);
	return unused;
}

KEEP static void busy_threads(void)
{
	pthread_t all[200];
	for (int i = 0; i < 200; i++)
		pthread_create(&all[i], NULL, busy_worker, NULL);
	puts("started");
	fflush(stdout);
	for (int i = 0; i < 200; i++)
		pthread_join(all[i], NULL);
}

KEEP static void above_hole(void)
{
	char locals[32 * 1024];
	madvise(locals + 8192 - (uintptr_t)locals % 4096, 8192, MADV_DONTNEED);
	burn(1500000);
	__asm__ volatile("" : : "r"(locals) : "memory");
}

// Half the work is below a page that keeps being unmapped, though the stack is shallow.
KEEP static void holes(void)
{
	while (thread_cpu_ms() < ms) {
		above_hole();
		burn(1500000);
	}
}

KEEP static void coroutine(void)
{
	static char stack[64 * 1024];
	ucontext_t caller;
	ucontext_t context;
	getcontext(&context);
	context.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) };
	context.uc_link = &caller;
	makecontext(&context, flat, 0);
	swapcontext(&caller, &context);
}

KEEP static void *deaf_thread(void *unused)
{
	prctl(PR_SET_NAME, "deaf");
	sigset_t all;
	memset(&all, 0xff, sizeof(all));
	pthread_sigmask(SIG_SETMASK, &all, NULL);
	deep();
	sigpending(&all);
	if (!sigisemptyset(&all))
		exit(1);
	return unused;
}

// One deep thread that blocks every signal, beside a shallow one.
KEEP static void deaf(void)
{
	flat();
	run_in_thread(deaf_thread);
}

KEEP static void *after_main(void *unused)
{
	deep();
	return unused;
}

KEEP static void main_exits_first(void)
{
	pthread_t thread;
	pthread_create(&thread, NULL, after_main, NULL);
	pthread_exit(NULL);
}

KEEP static void library_calls(void)
{
	static const char *volatile text = "";
	volatile size_t sum = 0;
	while (thread_cpu_ms() < ms)
		for (int i = 0; i < 300000; i++)
			sum += strlen(text);
}

KEEP static void clock_calls(void)
{
	struct timespec now;
	while (thread_cpu_ms() < ms)
		for (int i = 0; i < 30000; i++)
			clock_gettime(CLOCK_MONOTONIC, &now);
}

KEEP static void system_calls(void)
{
	while (thread_cpu_ms() < ms)
		for (int i = 0; i < 1000; i++)
			getppid();
}

KEEP static void deep_system_calls(void)
{
	recurse(1000, (void (*)(long))(void *)system_calls, 0);
}

KEEP static void secret(void)
{
	prctl(PR_SET_DUMPABLE, 0);
	deep();
}

KEEP static void crash(void)
{
	flat();
	raise(SIGSEGV);
}

KEEP static void deletes_itself(void)
{
	unlink(arguments[0]);
	flat();
}

int main(int count, char **words)
{
#define SHAPE(name) { #name, name }
	static const struct {
		const char *name;
		void (*run)(void);
	} shapes[] = {
		SHAPE(flat),
		SHAPE(split),
		SHAPE(deep),
		SHAPE(huge),
		SHAPE(crowd),
		SHAPE(holes),
		SHAPE(coroutine),
		SHAPE(seldom_deep),
		SHAPE(big_frame),
		SHAPE(untouched),
		SHAPE(on_own_stack),
		SHAPE(on_alternate_stack),
		SHAPE(on_inner_stack),
		SHAPE(forked),
		SHAPE(spawned),
		SHAPE(threads),
		SHAPE(deaf),
		SHAPE(main_exits_first),
		SHAPE(library_calls),
		SHAPE(clock_calls),
		SHAPE(system_calls),
		SHAPE(crash),
		SHAPE(deletes_itself),
		SHAPE(short_threads),
		SHAPE(short_processes),
		SHAPE(busy_threads),
		SHAPE(deep_system_calls),
		SHAPE(secret),
		SHAPE(turns),
	};
	arguments = words;
	if (count > 2)
		ms = strtol(words[2], NULL, 10);
	for (size_t i = 0; count > 1 && i < sizeof(shapes) / sizeof(*shapes); i++) {
		if (strcmp(words[1], shapes[i].name) == 0) {
			shapes[i].run();
			puts("finished");
			return 0;
		}
	}
	return 2;
}
