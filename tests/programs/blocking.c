// Makes each call of blocking_calls.h straight from a burst of computation, against each kind of
// signal, and appends a line on how it ended to the file OUTCOMES.
//
//     blocking OUTCOMES table    every call and signal, on a shallow and on a deep stack
//     blocking OUTCOMES pause    every call, a long write that pauses half way, and every call
//     again
//
// The pause lasts until input ends.
//
// The main thread makes the calls. A peer sends the signals and is the other end of each channel,
// and a sibling only waits. The peer acts when /proc shows the main thread asleep in its call, and
// never after a fixed time, so the outcomes are the same however busy the machine is.
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <string.h>

#include "blocking_calls.h"
#include "start_line.h"
#include "work.h"

enum {
	SHORT_TIMEOUT_MS = 3,
	ENDLESS_TIMEOUT_MS = 1000000,
	// Covers a time-out that the kernel rounds up to its next ticks.
	LATE_MS = 60,
	// About 120 KB.
	DEEP_FRAMES = 600,
	SIGNALS_WHILE_ASLEEP = 3,
};

static const struct disturbance {
	const char *name;
	int signal;
	bool handled;
	int flags;
} disturbances[] = {
	{ "no signal", 0, false, 0 },
	{ "SIGCHLD", SIGCHLD, false, 0 },
	{ "SIG_IGN", SIGHUP, false, 0 },
	{ "handler", SIGUSR1, true, 0 },
	{ "SA_RESTART", SIGUSR1, true, SA_RESTART },
};

static struct trial {
	const struct call *call;
	const struct disturbance *disturbance;
	bool times_out, pauses;
	// What the peer did and saw.
	bool woken, late, damaged;
	size_t moved;
	int signals_sent;
} trial;

static _Atomic enum { COMPUTING, CALLING, RETURNED } phase;
static atomic_int signals_handled, stray_signals, sibling_interruptions;
static sem_t trial_begun, trial_ended;
static int main_stat;
static FILE *outcomes;

static void nap(void)
{
	nanosleep(&(struct timespec){ .tv_nsec = 50000 }, NULL);
}

static long now_ms(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static bool is_asleep_in_call(void)
{
	char text[128] = "";
	if (phase != CALLING)
		return false;
	must(pread(main_stat, text, sizeof(text) - 1, 0));
	return strstr(text, ") S ") && phase == CALLING;
}

// Returns false if the call has returned instead.
static bool await_sleep(void)
{
	for (; phase != RETURNED; nap()) {
		if (is_asleep_in_call())
			return true;
	}
	return false;
}

static void disturb(void)
{
	if (!trial.disturbance->signal)
		return;
	kill(getpid(), trial.disturbance->signal);
	trial.signals_sent += trial.disturbance->handled;
	while (signals_handled < trial.signals_sent)
		nap();
}

// A time-out that each signal restarts never ends here. One that expires makes its thread runnable
// at once, however long that then waits for a CPU. Only a virtual CPU that its host has taken away
// holds its timers back, so the peer sleeps on each CPU before it calls a time-out late.
static bool is_late(void)
{
	if (!await_sleep())
		return false;
	for (long end = now_ms() + timeout_ms + LATE_MS; now_ms() < end; nap()) {
		if (phase == RETURNED)
			return false;
		disturb();
	}
	cpu_set_t allowed, one;
	must(sched_getaffinity(0, sizeof(allowed), &allowed));
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		CPU_ZERO(&one);
		CPU_SET(cpu, &one);
		if (!CPU_ISSET(cpu, &allowed) || sched_setaffinity(0, sizeof(one), &one) != 0)
			continue;
		for (int i = 0; i < 200 && phase != RETURNED; i++, nap())
			disturb();
	}
	must(sched_setaffinity(0, sizeof(allowed), &allowed));
	return await_sleep();
}

static void pause_until_input_ends(void)
{
	puts("paused");
	while (getchar() != EOF) {
	}
	trial.pauses = false;
}

static void read_slowly(void)
{
	static unsigned char chunk[CHUNK];
	for (;;) {
		if (await_sleep())
			disturb();
		if (trial.pauses && (trial.moved >= size / 2 || phase == RETURNED))
			pause_until_input_ends();
		size_t got = (size_t)must(TEMP_FAILURE_RETRY(read(far, chunk, sizeof(chunk))));
		if (!got)
			return;
		if (trial.moved + got > size || memcmp(chunk, pattern + trial.moved, got) != 0)
			trial.damaged = true;
		trial.moved += got;
	}
}

static void send_chunk(void)
{
	ssize_t sent = send(far, pattern + trial.moved, CHUNK / 2, MSG_NOSIGNAL);
	trial.moved += sent > 0 ? (size_t)sent : 0;
}

static void write_slowly(void)
{
	while (trial.moved < size && await_sleep()) {
		disturb();
		send_chunk();
	}
}

static void accompany_call(void)
{
	enum kind kind = trial.call->kind;
	for (; phase == COMPUTING || (kind == LONG && phase == CALLING); nap()) {
		if (!trial.disturbance->handled)
			disturb();
	}
	if (trial.times_out) {
		trial.late = is_late();
		return;
	}
	for (int i = 0; i < SIGNALS_WHILE_ASLEEP && await_sleep(); i++)
		disturb();
	if (kind == SENDS) {
		read_slowly();
	} else if (kind == RECEIVES) {
		write_slowly();
	} else if (await_sleep()) {
		trial.woken = true;
		trial.call->wake();
	}
}

static void *peer(void *unused)
{
	for (;;) {
		must(TEMP_FAILURE_RETRY(sem_wait(&trial_begun)));
		accompany_call();
		sem_post(&trial_ended);
	}
	return unused;
}

// The kernel never restarts epoll_wait, so it shows each time that this thread is woken.
static void *sibling(void *unused)
{
	int nothing = (int)must(epoll_create1(0));
	for (;; sibling_interruptions++)
		epoll_wait(nothing, &(struct epoll_event){ 0 }, 1, -1);
	return unused;
}

static void count_signal(int number)
{
	if (number == SIGUSR1)
		signals_handled++;
	else if (number != WAKE_SIGNAL)
		stray_signals++;
}

static void handle(int number, int flags)
{
	struct sigaction action = { .sa_handler = count_signal, .sa_flags = flags };
	must(sigaction(number, &action, NULL));
}

static void print_result(long result, int error)
{
	enum kind kind = trial.call->kind;
	if (result < 0)
		fputs(strerrorname_np(error), outcomes);
	else if (kind == WAITS || kind == TIMED)
		fprintf(outcomes, "%ld", result);
	else
		fputs((size_t)result == size ? "whole" : "short", outcomes);
	if (trial.woken)
		fputs(" when woken", outcomes);
}

static void print_if(bool happened, const char *fault)
{
	if (happened)
		fprintf(outcomes, ", FAULT: %s", fault);
}

static bool has_usual_mask(void)
{
	sigset_t mask;
	pthread_sigmask(SIG_BLOCK, NULL, &mask);
	for (int number = 1; number < NSIG; number++) {
		if (sigismember(&mask, number) != sigismember(&usual_mask, number))
			return false;
	}
	return true;
}

// Bursts of 0.1 to 1.1 ms end at any point of a sampling period.
static uint64_t next_burst(void)
{
	static uint64_t rounds;
	rounds = (rounds + 381967) % 1000000;
	return 100000 + rounds;
}

static void run_trial(const char *stack, struct trial planned)
{
	trial = planned;
	const struct call *call = trial.call;
	timeout_ms = trial.times_out ? SHORT_TIMEOUT_MS : ENDLESS_TIMEOUT_MS;
	size = trial.pauses ? LARGE : SMALL;
	call->prepare();
	if (call->kind == RECEIVES) {
		memset(buffer, 0, size);
		send_chunk();
	}
	handle(SIGUSR1, trial.disturbance->flags);
	signals_handled = 0;
	phase = COMPUTING;
	sem_post(&trial_begun);

	errno = EDOM;
	burn(next_burst());
	phase = CALLING;
	long result = call->enter();
	phase = RETURNED;
	int error = errno;

	if (call->kind == SENDS) {
		close(near);
		near = -1;
	}
	must(TEMP_FAILURE_RETRY(sem_wait(&trial_ended)));
	size_t bytes = result > 0 ? (size_t)result : 0;
	fprintf(outcomes, "%s%s, %s, %s: ", call->name, trial.times_out ? " expires" : "",
		trial.disturbance->name, stack);
	print_result(result, error);
	print_if(trial.late, "late");
	print_if(call->kind == SENDS && bytes != trial.moved, "wrong count");
	print_if(trial.damaged || (call->kind == RECEIVES && memcmp(buffer, pattern, bytes) != 0),
		 "wrong bytes");
	print_if(result >= 0 && error != EDOM, "errno changed");
	print_if(!has_usual_mask(), "mask changed");
	print_if(signals_handled != trial.signals_sent, "signal repeated");
	print_if(atomic_exchange(&stray_signals, 0), "stray signal");
	print_if(atomic_exchange(&sibling_interruptions, 0), "sibling interrupted");
	fputc('\n', outcomes);
	release_all();
}

static void run_calls(const char *stack, const struct disturbance *disturbance)
{
	for (size_t i = 0; i < sizeof(calls) / sizeof(*calls); i++) {
		struct trial planned = { .call = &calls[i], .disturbance = disturbance };
		// With a handler, it would be luck whether a signal or the call's own end came
		// first.
		if (calls[i].kind != LONG || !disturbance->handled)
			run_trial(stack, planned);
		planned.times_out = true;
		if (calls[i].kind == TIMED && !disturbance->handled)
			run_trial(stack, planned);
	}
}

KEEP static void run_table(long is_deep)
{
	for (size_t i = 0; i < sizeof(disturbances) / sizeof(*disturbances); i++)
		run_calls(is_deep ? "deep" : "shallow", &disturbances[i]);
}

KEEP static void run_with_pause(long unused)
{
	(void)unused;
	static const struct call write_pipe = { "paused write", SENDS, prepare_write_pipe,
						enter_write_pipe, wake_write_pipe };
	const struct disturbance *no_signal = &disturbances[0], *child_signal = &disturbances[1];
	burn_ms(20);
	puts("busy");
	run_calls("before the pause", child_signal);
	run_trial("deep",
		  (struct trial){ .call = &write_pipe, .disturbance = no_signal, .pauses = true });
	run_calls("after the pause", child_signal);
}

// A signal for the process can then reach only the main thread, or if it is ignored the sibling.
static void start_threads(void)
{
	pthread_t thread;
	sigset_t mask;
	sigfillset(&mask);
	pthread_sigmask(SIG_SETMASK, &mask, NULL);
	must(-pthread_create(&thread, NULL, peer, NULL));
	sigdelset(&mask, SIGCHLD);
	sigdelset(&mask, SIGHUP);
	pthread_sigmask(SIG_SETMASK, &mask, NULL);
	must(-pthread_create(&thread, NULL, sibling, NULL));
	sigaddset(&usual_mask, AWAITED_SIGNAL);
	pthread_sigmask(SIG_SETMASK, &usual_mask, NULL);
}

int main(int count, char **words)
{
	if (count != 3 || !(outcomes = fopen(words[1], "a")))
		return 2;
	setlinebuf(outcomes);
	for (size_t i = 0; i < sizeof(pattern); i += sizeof(i))
		memcpy(pattern + i, &i, sizeof(i));
	main_stat = (int)must(open("/proc/thread-self/stat", O_RDONLY));
	signal(SIGHUP, SIG_IGN);
	handle(WAKE_SIGNAL, 0);
	handle(SIGCONT, 0);
	sem_init(&trial_begun, 0, 0);
	sem_init(&trial_ended, 0, 0);
	start_threads();
	await_start();
	if (strcmp(words[2], "pause") == 0) {
		recurse(DEEP_FRAMES, run_with_pause, 0);
	} else {
		run_table(false);
		recurse(DEEP_FRAMES, run_table, true);
	}
	puts("finished");
	return 0;
}
