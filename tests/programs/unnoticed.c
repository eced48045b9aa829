// Programs that a timer inside the process could disturb. Each works, and prints what it saw.
#include <elf.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <threads.h>
#include <ucontext.h>
#include <unistd.h>

#include "work.h"

enum { WORK_MS = 150 };

static char **arguments;

KEEP static void work(void)
{
	burn_ms(WORK_MS);
}

// No signal's frame fits into what is left of this stack.
static void tight_stack(void)
{
	enum { GUARD = 64 << 10, ROOM = 512 };
	char *memory =
		mmap(NULL, 2L * GUARD, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	mprotect(memory, GUARD, PROT_NONE);
	thread_cpu_ms(); // the loader binds a function on the stack of its first caller
	ucontext_t caller;
	ucontext_t context;
	getcontext(&context);
	context.uc_stack = (stack_t){ .ss_sp = memory + GUARD, .ss_size = ROOM };
	context.uc_link = &caller;
	makecontext(&context, work, 0);
	swapcontext(&caller, &context);
}

static pthread_t first_thread;
static char *first_stack;
static atomic_int handled, astray;
static atomic_bool is_done;

// As a garbage collector's does, it expects its thread's own stack.
static void check_place(int number)
{
	char here;
	(void)number;
	astray += pthread_self() != first_thread || (size_t)(first_stack - &here) > 1 << 20;
	handled++;
}

static void handle_once(int number)
{
	sigaction(number,
		  &(struct sigaction){ .sa_handler = check_place,
				       .sa_flags = SA_RESETHAND | SA_NODEFER },
		  NULL);
}

static void *send_signals(void *unused)
{
	sigset_t all;
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, NULL);
	for (int sent = 0; !is_done; sent++) {
		handle_once(SIGUSR1);
		if (sent % 2)
			pthread_kill(first_thread, SIGUSR1);
		else
			kill(getpid(), SIGUSR1);
		while (handled <= sent)
			usleep(20);
	}
	return unused;
}

static void handlers(void)
{
	first_thread = pthread_self();
	first_stack = __builtin_frame_address(0);
	pthread_t sender;
	pthread_create(&sender, NULL, send_signals, NULL);
	for (int i = 0; i < 4; i++)
		work();
	is_done = true;
	pthread_join(sender, NULL);
	printf("astray %d\n", astray);
}

static void *print_signal_stack(void *unused)
{
	static char memory[64 << 10];
	stack_t found;
	sigaltstack(NULL, &found);
	printf("at first %d %zu\n", found.ss_flags, found.ss_size);
	sigaltstack(&(stack_t){ .ss_sp = memory, .ss_size = sizeof(memory) }, &found);
	printf("replaced %d %zu\n", found.ss_flags, found.ss_size);
	work();
	sigaltstack(&(stack_t){ .ss_flags = SS_DISABLE }, &found);
	printf("disabled %d %d\n", found.ss_flags, found.ss_sp == memory);
	tight_stack();
	return unused;
}

static void settings(void)
{
	pthread_t thread;
	pthread_create(&thread, NULL, print_signal_stack, NULL);
	pthread_join(thread, NULL);
	struct sigaction found;
	printf("%d", signal(SIGUSR1, check_place) == SIG_DFL);
	sigaction(SIGUSR1, NULL, &found);
	printf(" %d %#x", found.sa_handler == check_place, found.sa_flags);
	handle_once(SIGUSR1);
	printf(" %d", signal(SIGUSR1, SIG_IGN) == check_place);
	printf(" %d\n", signal(SIGUSR1, SIG_DFL) == SIG_IGN);
}

static char *signal_memory;
static size_t signal_size;

// It fills most of the room that the signal's frame leaves.
KEEP static void work_on_signal_stack(int number)
{
	volatile char locals[3000];
	stack_t found;
	locals[0] = (char)number;
	work();
	sigaltstack(NULL, &found);
	printf("on it %d %d\n", (size_t)((char *)locals - signal_memory) < signal_size,
	       found.ss_flags);
}

static sigjmp_buf before_overflow;

static void escape(int number)
{
	siglongjmp(before_overflow, number);
}

static void signal_stacks(void)
{
	enum { GUARD = 64 << 10 };
	char *mapping =
		mmap(NULL, 2L * GUARD, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	mprotect(mapping, GUARD, PROT_NONE);
	signal_memory = mapping + GUARD;
	signal_size = 8192;
	thread_cpu_ms();
	printf("%d\n",
	       sigaltstack(&(stack_t){ .ss_sp = signal_memory, .ss_size = signal_size }, NULL));
	sigaction(SIGUSR1,
		  &(struct sigaction){ .sa_handler = work_on_signal_stack, .sa_flags = SA_ONSTACK },
		  NULL);
	raise(SIGUSR1);

	// While no signal comes, a program may use that memory for something else.
	memset(signal_memory, 1, signal_size);
	work();
	printf("changed %d\n", memcmp(signal_memory, signal_memory + 1, signal_size - 1) != 0);

	sigaction(SIGSEGV, &(struct sigaction){ .sa_handler = escape, .sa_flags = SA_ONSTACK },
		  NULL);
	for (volatile int i = 0; i < 2; i++) {
		if (!sigsetjmp(before_overflow, true))
			recurse(INT32_MAX, burn_ms, 0);
		puts("overflowed");
		work();
	}
}

static void check_order(int number, siginfo_t *info, void *context)
{
	(void)number;
	(void)context;
	astray += info->si_value.sival_int != handled++;
}

static void *send_bursts(void *unused)
{
	for (int sent = 0; !is_done; usleep(50))
		for (int i = 0; i < 3; i++)
			sent += !pthread_sigqueue(first_thread, SIGRTMIN, (union sigval){ sent });
	return unused;
}

static void queued_signals(void)
{
	first_thread = pthread_self();
	sigaction(SIGRTMIN,
		  &(struct sigaction){ .sa_sigaction = check_order, .sa_flags = SA_SIGINFO }, NULL);
	pthread_t sender;
	pthread_create(&sender, NULL, send_bursts, NULL);
	work();
	is_done = true;
	pthread_join(sender, NULL);
	printf("astray %d\n", astray);
}

static int work_until_cancelled(void *unused)
{
	(void)unused;
	while (!is_done) {
		burn(100000);
		pthread_testcancel();
	}
	return 0;
}

static void raise_while_cleaning(void *unused)
{
	(void)unused;
	raise(SIGUSR1);
}

static void *pause_until_cancelled(void *unused)
{
	pthread_cleanup_push(raise_while_cleaning, NULL);
	is_done = true;
	pause();
	pthread_cleanup_pop(false);
	return unused;
}

static void count_signal(int number)
{
	(void)number;
	handled++;
}

// A thread that waits is cancelled from inside a signal handler of the C library's.
static void cancelled_waits(void)
{
	signal(SIGUSR1, count_signal);
	for (int i = 0; i < 3; i++) {
		pthread_t thread;
		is_done = false;
		pthread_create(&thread, NULL, pause_until_cancelled, NULL);
		do
			usleep(20000);
		while (!is_done);
		pthread_cancel(thread);
		pthread_join(thread, NULL);
	}
	printf("handled %d\n", handled);
	work();
}

// The C library does both of these by signals of its own.
static void library_signals(void)
{
	thrd_t thread;
	thrd_create(&thread, work_until_cancelled, NULL);
	for (long end = thread_cpu_ms() + WORK_MS; thread_cpu_ms() < end;) {
		burn(100000);
		if (setgid(getgid()) != 0)
			abort();
	}
	void *result;
	pthread_cancel(thread);
	pthread_join(thread, &result);
	printf("cancelled %d\n", result == PTHREAD_CANCELED);
	work();
}

static void do_nothing(union sigval unused)
{
	(void)unused;
}

// The process's first further thread is one that the C library starts for itself.
static void library_thread(void)
{
	timer_t timer;
	struct sigevent event = { .sigev_notify = SIGEV_THREAD,
				  .sigev_notify_function = do_nothing };
	printf("%d\n", timer_create(CLOCK_MONOTONIC, &event, &timer));
	timer_settime(timer, 0, &(struct itimerspec){ { 0, 5000000 }, { 0, 5000000 } }, NULL);
	work();
}

static void *wait_for_ever(void *unused)
{
	for (;;)
		pause();
	return unused;
}

static void limited(void)
{
	setrlimit(RLIMIT_AS, &(struct rlimit){ 200 << 20, 200 << 20 });
	pthread_attr_t small;
	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 256 << 10);
	int started = 0;
	for (pthread_t thread;
	     started < 500 && !pthread_create(&thread, &small, wait_for_ever, NULL);)
		started++;
	printf("started %d\n", started);
	work();
}

// Its own timer on the same clock fires at the same ticks as sear's.
static void own_timer(void)
{
	timer_t timer;
	struct sigevent event = { .sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGVTALRM };
	event._sigev_un._tid = gettid();
	signal(SIGVTALRM, count_signal);
	timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &timer);
	timer_settime(timer, 0, &(struct itimerspec){ { 0, 1000 }, { 0, 1000 } }, NULL);
	work();
	printf("handled %d\n", handled > 0);
}

static void sandboxed(void)
{
	work();
	getchar();
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_rt_sigreturn, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog filter = { sizeof(rules) / sizeof(*rules), rules };
	prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
	if (fork() == 0) {
		printf("child %ld\n", syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &filter));
		work();
		exit(0);
	}
	int status;
	wait(&status);
	printf("status %d, parent %d\n", status,
	       prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter));
	work();
}

// As programs do that start others in a clean state, and do not trust the C library with that.
static void resets_signals(void)
{
	work();
	uint64_t default_action[4] = { 0 };
	for (int number = 1; number <= 64; number++)
		syscall(SYS_rt_sigaction, number, default_action, NULL, sizeof(uint64_t));
	work();
}

static void surroundings(void)
{
	char **variable = environ;
	for (; *variable; variable++)
		puts(*variable);
	char first[1 << 16];
	FILE *file = fopen("/proc/self/environ", "re");
	size_t size = file ? fread(first, 1, sizeof(first), file) : 0;
	printf("traces %d\n", memmem(first, size, "SEAR_SAMPLER", strlen("SEAR_SAMPLER")) != NULL);
	if (file)
		fclose(file);
	unsigned long page_size = 0;
	for (const Elf64_auxv_t *entry = (void *)(variable + 1); entry->a_type != AT_NULL; entry++)
		page_size = entry->a_type == AT_PAGESZ ? entry->a_un.a_val : page_size;
	printf("vector found %d\n", page_size == getauxval(AT_PAGESZ));
	work();
}

// Starts itself in the way that the next argument names.
static void launches(void)
{
	char *self = arguments[0];
	char *words[] = { self, "surroundings", NULL };
	char *bare[] = { "ONLY=this", "LD_PRELOAD=libm.so.6", NULL };
	const char *way = arguments[2];
	char command[4096];
	snprintf(command, sizeof(command), "echo \"$0\" 'it'\\''s' $#; %s surroundings; exit 3",
		 self);
	pid_t pid;
	if (!strcmp(way, "system")) {
		printf("status %d\n", system(command));
	} else if (!strcmp(way, "popen")) {
		printf("status %d\n", pclose(popen(command, "w")));
	} else if (!strcmp(way, "posix_spawn")) {
		posix_spawn(&pid, self, NULL, NULL, words, bare);
	} else if (!strcmp(way, "posix_spawnp")) {
		posix_spawnp(&pid, "env", NULL, NULL, (char *[]){ "env", self, words[1], NULL },
			     environ);
	} else if (!strcmp(way, "execle")) {
		execle(self, self, words[1], NULL, bare);
	} else if (!strcmp(way, "fexecve")) {
		fexecve(fileno(fopen(self, "re")), words, environ);
	} else if (vfork() == 0) { // NOLINT(clang-analyzer-security.insecureAPI.vfork): under test
		execv(self, words);
		_exit(1);
	}
	wait(NULL);
}

int main(int count, char **words)
{
#define CASE(name) { #name, name }
	static const struct {
		const char *name;
		void (*run)(void);
	} cases[] = { CASE(tight_stack),     CASE(handlers),	   CASE(settings),
		      CASE(library_signals), CASE(sandboxed),	   CASE(cancelled_waits),
		      CASE(library_thread),  CASE(limited),	   CASE(own_timer),
		      CASE(signal_stacks),   CASE(queued_signals), CASE(resets_signals),
		      CASE(surroundings),    CASE(launches) };
	arguments = words;
	setvbuf(stdout, NULL, _IOLBF, 0);
	for (size_t i = 0; count > 1 && i < sizeof(cases) / sizeof(*cases); i++) {
		if (strcmp(words[1], cases[i].name) == 0) {
			cases[i].run();
			puts("finished");
			return 0;
		}
	}
	return 2;
}
