// Prints what a tracer inside the process could change. Each allocator function is first called
// while errno and dlerror() hold something, and so are the other functions that the runtime wraps.
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "traced.h"

enum { THREADS = 200 };

static void *volatile block;
static volatile int is_done;

CALLED void use_wrapped_functions(void)
{
	free(block = malloc(1));
	free(block = calloc(1, 1));
	free(block = realloc(block = NULL, 9));
	free(block = aligned_alloc(64, 64));
	free(block = memalign(64, 64));
	free(block = valloc(1));
	free(block = pvalloc(1));
	void *aligned;
	CHECK(posix_memalign(&aligned, 64, 1) == 0);
	free(aligned);
	CHECK(sigaltstack(&(stack_t){ .ss_flags = SS_DISABLE }, NULL) == 0);
	CHECK(pthread_setname_np(pthread_self(), "named") == 0);
}

static void print_signals(void)
{
	sigset_t mask;
	pthread_sigmask(SIG_SETMASK, NULL, &mask);
	for (int number = 1; number < 32; number++) {
		struct sigaction action;
		sigaction(number, NULL, &action);
		printf("%d%d", sigismember(&mask, number), action.sa_handler == SIG_DFL);
	}
	printf("\n");
}

CALLED void *allocate_once(void *unused)
{
	free(block = malloc(1));
	return unused;
}

// Counts how often open() does not give the lowest descriptor, while other threads start.
static void *watch_descriptors(void *surprises)
{
	int lowest = open("/dev/null", O_RDONLY);
	close(lowest);
	while (!is_done) {
		int fd = open("/dev/null", O_RDONLY);
		*(long *)surprises += fd != lowest;
		close(fd);
	}
	return NULL;
}

// Counts how often a wait is interrupted. Natively an ignored signal never does that.
static void *wait_for_pipe(void *poller)
{
	long interruptions = 0;
	struct epoll_event event;
	while (epoll_wait((int)(long)poller, &event, 1, -1) < 0)
		interruptions++;
	return (void *)interruptions;
}

static void *send_ignored_signals(void *gate)
{
	pthread_mutex_lock(gate);
	while (!is_done)
		kill(getpid(), SIGURG);
	return NULL;
}

static void count_interruptions(void)
{
	int ends[2], poller = epoll_create1(0);
	CHECK(pipe(ends) == 0);
	CHECK(epoll_ctl(poller, EPOLL_CTL_ADD, ends[0], &(struct epoll_event){ EPOLLIN }) == 0);
	pthread_t waiter, sender;
	is_done = 0;
	CHECK(pthread_create(&waiter, NULL, wait_for_pipe, (void *)(long)poller) == 0);
	// pthread_create() blocks all signals for a moment, so the sender waits for its end.
	static pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;
	pthread_mutex_lock(&gate);
	CHECK(pthread_create(&sender, NULL, send_ignored_signals, &gate) == 0);
	pthread_mutex_unlock(&gate);
	// Each of these makes the first thread, which gets the signals, wait for sear.
	for (int i = 0; i < 300; i++)
		pthread_setname_np(pthread_self(), "named");
	is_done = 1;
	pthread_join(sender, NULL);
	CHECK(write(ends[1], "", 1) == 1);
	void *interruptions;
	pthread_join(waiter, &interruptions);
	printf("%ld interruptions\n", (long)interruptions);
}

static void count_surprising_descriptors(void)
{
	pthread_t watcher, threads[THREADS];
	long surprises = 0;
	// With more arenas than this, glibc itself would open a file to count the CPUs.
	mallopt(M_ARENA_MAX, 1);
	CHECK(pthread_create(&watcher, NULL, watch_descriptors, &surprises) == 0);
	for (int i = 0; i < THREADS; i++)
		CHECK(pthread_create(&threads[i], NULL, allocate_once, NULL) == 0);
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	is_done = 1;
	pthread_join(watcher, NULL);
	printf("%ld surprising descriptors\n", surprises);
}

int main(void)
{
	int errno_at_start = errno;
	const char *error_at_start = dlerror();
	CHECK(!dlopen("libabsent.so", RTLD_NOW));
	errno = EDOM;
	use_wrapped_functions();
	int errno_after = errno;
	printf("%d %d %d %s\n", errno_at_start, !error_at_start, errno_after, dlerror());
	printf("%d\n", !dlerror());
	for (int fd = 0; fd < 1024; fd++)
		if (fcntl(fd, F_GETFD) >= 0)
			printf("%d ", fd);
	print_signals();
	count_surprising_descriptors();
	count_interruptions();
	return 0;
}
