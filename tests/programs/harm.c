// Deep threads that do what stopping could disturb, and print what they saw.
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/wait.h>
#include <unistd.h>

#include "work.h"

static char **arguments;
static volatile sig_atomic_t signals_handled, had_alarm;

static int interruptions_of_waits(int rounds, int with_children)
{
	int epoll = epoll_create1(0);
	int interrupted = 0;
	for (int i = 0; i < rounds; i++) {
		burn(700000);
		// The child's SIGCHLD comes during the wait, and is ignored.
		if (with_children && fork() == 0) {
			usleep(1000);
			_exit(0);
		}
		struct epoll_event event;
		interrupted +=
			epoll_wait(epoll, &event, 1, with_children ? 5 : 1) < 0 && errno == EINTR;
		wait(NULL);
	}
	return interrupted;
}

static void waits(long unused)
{
	(void)unused;
	printf("interrupted %d\n", interruptions_of_waits(800, 0) + interruptions_of_waits(100, 1));
}

static void count_signal(int number)
{
	(void)number;
	signals_handled++;
}

static void note_alarm(int number)
{
	(void)number;
	had_alarm = 1;
}

static void signals(long unused)
{
	(void)unused;
	static const int numbers[] = { SIGURG, SIGWINCH, SIGCONT, SIGPROF, SIGTRAP, SIGIO };
	for (size_t i = 0; i < sizeof(numbers) / sizeof(*numbers); i++) {
		signal(numbers[i], count_signal);
		burn_ms(50);
		for (int j = 0; j < 100; j++)
			raise(numbers[i]);
	}
	// A handled signal must still interrupt a wait. The alarm repeats, as the first may come
	// before the wait has begun.
	struct epoll_event event;
	signal(SIGALRM, note_alarm);
	ualarm(20000, 20000);
	int result = epoll_wait(epoll_create1(0), &event, 1, 5000);
	ualarm(0, 0);
	printf("handled %d, wait gave %d\n", signals_handled + had_alarm, result);
}

static void pipes(long unused)
{
	(void)unused;
	static char data[1 << 20];
	int ends[2];
	int short_writes = pipe(ends);
	if (fork() == 0) {
		close(ends[1]);
		while (read(ends[0], data, 4096) > 0)
			continue;
		_exit(0);
	}
	for (int i = 0; i < 300; i++) {
		burn(1000000);
		short_writes += write(ends[1], data, sizeof(data)) != sizeof(data);
	}
	printf("short writes %d\n", short_writes);
}

static void execs(long unused)
{
	(void)unused;
	burn_ms(200);
	execv(arguments[2], arguments + 2);
}

static void *exec_from_thread(void *unused)
{
	recurse(2000, execs, 0);
	return unused;
}

static void thread_execs(long unused)
{
	(void)unused;
	pthread_t thread;
	pthread_create(&thread, NULL, exec_from_thread, NULL);
	burn_ms(5000);
}

static void identity(long unused)
{
	(void)unused;
	printf("euid %d, argument '%s', variable '%s'\n", geteuid(), arguments[2], getenv("PROBE"));
}

// Announces itself, and works until the file that it is given appears.
static void until_told(long unused)
{
	(void)unused;
	burn_ms(50);
	printf("%d\n", getpid());
	fflush(stdout);
	for (int i = 0; i < 20000 && access(arguments[2], F_OK) != 0; i++)
		burn_ms(1);
	puts("finished");
}

// As editors and pagers do: tidy up, then stop.
static void suspend(int number)
{
	sigset_t own;
	sigemptyset(&own);
	sigaddset(&own, number);
	if (write(STDOUT_FILENO, "tidied\n", 7) < 0)
		return;
	signal(number, SIG_DFL);
	sigprocmask(SIG_UNBLOCK, &own, NULL);
	raise(number);
}

static void suspends(long unused)
{
	signal(SIGTSTP, suspend);
	until_told(unused);
}

static void environment(long unused)
{
	(void)unused;
	for (char **variable = environ; *variable; variable++)
		puts(*variable);
	burn_ms(200);
	puts("finished");
}

static void sleeps(long unused)
{
	(void)unused;
	burn_ms(100);
	usleep(900000);
	char line[256];
	FILE *status = fopen("/proc/self/status", "r");
	while (status && fgets(line, sizeof(line), status))
		if (strstr(line, "TracerPid"))
			fputs(line, stdout);
	if (status)
		fclose(status);
	burn_ms(100);
}

int main(int count, char **words)
{
#define CASE(name) { #name, name }
	static const struct {
		const char *name;
		void (*run)(long);
	} cases[] = { CASE(waits),	  CASE(signals),    CASE(pipes),      CASE(execs),
		      CASE(thread_execs), CASE(identity),   CASE(until_told), CASE(suspends),
		      CASE(sleeps),	  CASE(environment) };
	arguments = words;
	for (size_t i = 0; count > 1 && i < sizeof(cases) / sizeof(*cases); i++) {
		if (strcmp(words[1], cases[i].name) == 0) {
			recurse(2000, cases[i].run, 0);
			return 0;
		}
	}
	return 2;
}
