// Waits for timers in the way that its argument names, and prints what it then sees.
#include <poll.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/time.h>
#include <sys/timerfd.h>
#include <time.h>
#include <unistd.h>

enum { MS = 1000000 };

static volatile long signals;
static long start;

static long now_ns(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000 * MS + now.tv_nsec - start;
}

static void tick(int number)
{
	signals += number == SIGALRM;
}

static void set_alarm(long first_ms, long interval_ms)
{
	setitimer(ITIMER_REAL,
		  &(struct itimerval){ { 0, interval_ms * 1000 }, { 0, first_ms * 1000 } }, NULL);
}

static void pauses(void)
{
	set_alarm(20, 10);
	while (signals < 5)
		pause();
	set_alarm(0, 0);
}

static void sleeps(void)
{
	struct timespec rest = { 0, 70L * MS };
	set_alarm(30, 0);
	while (nanosleep(&rest, &rest) != 0)
		printf("%ld ms left, ", (rest.tv_nsec + MS / 2) / MS);
}

static void compute(long instructions)
{
#if defined(__x86_64__)
	__asm__ volatile("1: sub $2, %0; jg 1b" : "+r"(instructions) : : "cc");
#elif defined(__aarch64__)
	__asm__ volatile("1: subs %0, %0, 2; b.gt 1b" : "+r"(instructions) : : "cc");
#else
	__asm__ volatile("1: addi %0, %0, -2; bgtz %0, 1b" : "+r"(instructions));
#endif
}

static void polls(void)
{
	set_alarm(10, 0);
	for (; !signals; now_ns())
		compute(MS / 100);
}

// The alarm is due by the time of the call that waits for it.
static void overdue(void)
{
	set_alarm(1, 0);
	compute(3L * MS);
	while (!signals)
		pause();
}

static void reads(void)
{
	int ends[2];
	char byte;
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = tick }, NULL);
	set_alarm(2, 0);
	if (pipe(ends) != 0 || read(ends[0], &byte, 1) >= 0)
		printf("no interruption, ");
}

static void spins(void)
{
	set_alarm(5, 1);
	while (signals < 20)
		continue;
	set_alarm(0, 0);
}

static void cancels(void)
{
	alarm(100);
	usleep(1000);
	printf("%u s left, ", alarm(0));
}

static void files(void)
{
	uint64_t ticks[3] = { 0 };
	struct itimerspec left;
	int fd = timerfd_create(CLOCK_REALTIME, 0);
	struct itimerspec setting = { { 0, 10L * MS } };
	clock_gettime(CLOCK_REALTIME, &setting.it_value);
	setting.it_value.tv_nsec += 20L * MS;
	timerfd_settime(fd, TFD_TIMER_ABSTIME, &setting, NULL);
	int early = poll(&(struct pollfd){ fd, POLLIN }, 1, 5);
	long size = read(fd, &ticks[0], 8);
	int ready = poll(&(struct pollfd){ fd, POLLIN }, 1, 1000);
	size += read(fd, &ticks[1], 8);
	compute(34L * MS);
	size += read(fd, &ticks[2], 8);
	timerfd_gettime(fd, &left);
	printf("ready %d %d, %ld bytes, ticks %lu %lu %lu, %ld ms left, ", early, ready, size,
	       ticks[0], ticks[1], ticks[2], (left.it_value.tv_nsec + MS / 2) / MS);
}

// The translator does not follow a descriptor through dup().
static void copies(void)
{
	int fd = dup(timerfd_create(CLOCK_REALTIME, 0));
	struct itimerspec setting = { 0 };
	clock_gettime(CLOCK_REALTIME, &setting.it_value);
	setting.it_value.tv_nsec += 20L * MS;
	timerfd_settime(fd, TFD_TIMER_ABSTIME, &setting, NULL);
	printf("ready %d, ", poll(&(struct pollfd){ fd, POLLIN }, 1, 10000));
}

int main(int count, char **words)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} ways[] = { { "pauses", pauses },   { "sleeps", sleeps }, { "polls", polls },
		     { "overdue", overdue }, { "spins", spins },   { "cancels", cancels },
		     { "files", files },     { "reads", reads },   { "copies", copies } };
	signal(SIGALRM, tick);
	start = now_ns();
	for (size_t i = 0; count == 2 && i < sizeof(ways) / sizeof(*ways); i++)
		if (strcmp(words[1], ways[i].name) == 0)
			ways[i].run();
	long end = now_ns();
	printf("%ld signals at %ld ms\n%ld\n", signals, end / MS, end);
	return 0;
}
