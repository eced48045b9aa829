// Appends to the file OUTCOMES what a process can see of its own signals, timers, descriptors and
// children, while it computes on a shallow and on a deep stack, and after a fork and an exec.
//
//     own_state OUTCOMES
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "start_line.h"
#include "work.h"

static FILE *outcomes;
static const char *outcomes_path;
static volatile sig_atomic_t arrivals[NSIG];

static void count_signal(int number)
{
	arrivals[number]++;
}

static void print_set(const char *moment, const char *name, const sigset_t *set)
{
	fprintf(outcomes, "%s, %s:", moment, name);
	for (int number = 1; number < NSIG; number++) {
		if (sigismember(set, number) == 1)
			fprintf(outcomes, " %d", number);
	}
	fputc('\n', outcomes);
}

static void print_signals(const char *moment)
{
	sigset_t set;
	sigprocmask(SIG_BLOCK, NULL, &set);
	print_set(moment, "blocked", &set);
	sigpending(&set);
	print_set(moment, "pending", &set);
	fprintf(outcomes, "%s, actions:", moment);
	for (int number = 1; number < NSIG; number++) {
		struct sigaction action;
		if (sigaction(number, NULL, &action) != 0 || action.sa_handler == SIG_DFL)
			continue;
		fprintf(outcomes, " %d=%s/%x", number,
			action.sa_handler == SIG_IGN	    ? "ignored"
			: action.sa_handler == count_signal ? "handled"
							    : "foreign",
			action.sa_flags);
	}
	fprintf(outcomes, "\n%s, arrived:", moment);
	for (int number = 1; number < NSIG; number++) {
		if (arrivals[number])
			fprintf(outcomes, " %dx%d", number, arrivals[number]);
		arrivals[number] = 0;
	}
	stack_t stack;
	sigaltstack(NULL, &stack);
	fprintf(outcomes, "\n%s, signal stack: %zu bytes, flags %d\n", moment, stack.ss_size,
		stack.ss_flags);
}

static void print_state(const char *stack, const char *step)
{
	char moment[80];
	snprintf(moment, sizeof(moment), "%s, %s", stack, step);
	errno = EDOM;
	burn_ms(15);
	fprintf(outcomes, "%s, errno: %s\n", moment, strerrorname_np(errno));
	print_signals(moment);
	fprintf(outcomes, "%s, timers:", moment);
	for (int which = ITIMER_REAL; which <= ITIMER_PROF; which++) {
		struct itimerval timer;
		getitimer(which, &timer);
		fprintf(outcomes, " %d", timerisset(&timer.it_value));
	}
	struct rlimit limit;
	getrlimit(RLIMIT_NOFILE, &limit);
	fprintf(outcomes, "\n%s, descriptors below %lu:", moment, (unsigned long)limit.rlim_cur);
	for (int fd = 0; fd < 65536 && (rlim_t)fd < limit.rlim_cur; fd++) {
		if (fcntl(fd, F_GETFD) >= 0)
			fprintf(outcomes, " %d", fd);
	}
	fprintf(outcomes, "\n%s, children: %d\n", moment, waitpid(-1, NULL, WNOHANG | __WALL));
	fflush(outcomes);
}

static void set_all_actions(void (*handler)(int))
{
	for (int number = 1; number < NSIG; number++)
		sigaction(number, &(struct sigaction){ .sa_handler = handler }, NULL);
}

static void print_state_of_child(const char *stack)
{
	pid_t child = fork();
	if (child == 0) {
		print_state(stack, "after a fork");
		raise(SIGUSR1);
		execl("/proc/self/exe", "own_state", outcomes_path, stack, NULL);
		_exit(2);
	}
	// Where SIGCHLD is ignored, this fails once the child has ended.
	waitpid(child, NULL, 0);
}

KEEP static void run_steps(long is_deep)
{
	const char *stack = is_deep ? "deep" : "shallow";
	sigset_t all, first_mask, none;
	sigfillset(&all);
	sigemptyset(&none);
	print_state(stack, "at first");

	set_all_actions(count_signal);
	sigprocmask(SIG_SETMASK, &none, &first_mask);
	print_state(stack, "all handled");

	sigprocmask(SIG_SETMASK, &all, NULL);
	print_state(stack, "all blocked");
	const int raised[] = { SIGCONT, SIGPROF, SIGTRAP, SIGSEGV, SIGRTMIN, SIGRTMIN, SIGRTMAX };
	for (size_t i = 0; i < sizeof(raised) / sizeof(*raised); i++)
		raise(raised[i]);
	print_state(stack, "some pending");
	sigprocmask(SIG_SETMASK, &none, NULL);
	print_state(stack, "unblocked");

	set_all_actions(SIG_IGN);
	sigaddset(&none, SIGUSR1);
	sigprocmask(SIG_SETMASK, &none, NULL);
	print_state(stack, "all ignored");
	print_state_of_child(stack);

	set_all_actions(SIG_DFL);
	sigprocmask(SIG_SETMASK, &first_mask, NULL);
}

int main(int count, char **words)
{
	int first_errno = errno;
	if (count < 2 || !(outcomes = fopen(outcomes_path = words[1], "ae")))
		return 2;
	if (count == 3) {
		print_state(words[2], "after an exec");
		return 0;
	}
	await_start();
	fprintf(outcomes, "errno at the start: %d\n", first_errno);
	run_steps(false);
	recurse(600, run_steps, true);
	puts("finished");
	return 0;
}
