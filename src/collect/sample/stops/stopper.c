#include "collect/sample/stops/stopper.h"

#include <errno.h>
#include <semaphore.h>
#include <stdatomic.h>

#include "base/clock.h"
#include "base/thread.h"
#include "collect/sample/stops/stop_timer.h"
#include "process/proc.h"
#include "process/tracee.h"

#define WAKE_SIGNAL SIGRTMIN
// A thread that sleeps this long is let go, so that tracing cannot disturb its wait.
#define IDLE_NS (200 * NS_PER_MS)

enum {
	MAX_COPY = 8 << 20, // a larger stack is read piece by piece while the thread waits
	// Of the 25% that sampling may cost a thread, the rest goes to the timers.
	BUDGET_PERCENT = 17,
	MAX_GAP = 1000,
	COST_SMOOTHING = 16,
};

struct stopper {
	struct inbox *inbox;
	pid_t pid, tid;
	uint64_t period_ns;
	pthread_t thread;
	sem_t walked;

	_Atomic uint64_t since_ns, until_ns, last_stop_ns;
	_Atomic uint64_t stack_top; // 0 while the extent of the stack is not known
	_Atomic(const struct interpreted_process *) interpreted; // or NULL
	atomic_bool dismissed;
	bool has_several_stacks; // the sampler's own

	// The stopper's own.
	struct tracee tracee;
	struct stop_timer timer;
	uint32_t gap; // in periods
	unsigned seed;
	uint64_t stops, last_cost_ns, mean_cost_ns;
	uint64_t cpu_at_stop_ns;
	struct stopper_outcome outcome;
};

static struct message *new_sample(struct stopper *stopper, const struct registers *registers,
				  uint64_t time_ns, size_t size)
{
	struct message *message = message_new(MESSAGE_SAMPLE, time_ns, size);
	message->pid = stopper->pid;
	message->tid = stopper->tid;
	message->stopper = stopper;
	message->sample.registers = *registers;
	message->sample.has_registers = true;
	message->periods = stopper->gap;
	return message;
}

// NULL if it is not known where the stack ends.
static struct message *copy_stack(struct stopper *stopper, const struct registers *registers,
				  uint64_t time_ns)
{
	uint64_t sp = registers->value[stopper->tracee.arch->dwarf_sp];
	uint64_t top = stopper->stack_top;
	if (top <= sp || top - sp > MAX_COPY)
		return NULL;
	// The findings of a probe lie after the copy.
	size_t size = top - sp;
	size_t end = (size + sizeof(uint64_t) - 1) / sizeof(uint64_t) * sizeof(uint64_t);
	AUTO_FREE struct message *message =
		new_sample(stopper, registers, time_ns, end + sizeof(struct findings));
	message->size = size;
	if (process_read(stopper->tid, sp, message->bytes, size) != size)
		return NULL;
	const struct interpreted_process *interpreted = stopper->interpreted;
	if (interpreted) {
		struct stack_memory memory = { sp, message->bytes, size };
		struct findings *findings = (struct findings *)(message->bytes + end);
		interpreters_probe(interpreted,
				   &(struct probed_thread){ stopper->tid, registers, &memory, top },
				   findings);
		message->sample.findings = findings;
	}
	return take(&message);
}

static void add_cost(struct stopper *stopper, uint64_t fired_ns, uint64_t noticed_ns)
{
	// The thread takes about as long to wake as we did. Longer waits mean that all CPUs were
	// busy, with other threads of the program as a rule, and that time is not lost.
	uint64_t wake_ns = fired_ns ? MIN(noticed_ns - fired_ns, 200 * NS_PER_US) : 60 * NS_PER_US;
	uint64_t cost_ns = clock_now_ns() - noticed_ns + 2 * wake_ns;
	// One slow stop alone is a cold cache or a preemption.
	uint64_t typical_ns = MIN(cost_ns, 2 * stopper->last_cost_ns);
	stopper->last_cost_ns = cost_ns;
	uint64_t share = MIN(stopper->stops, (uint64_t)COST_SMOOTHING);
	if (stopper->stops++)
		stopper->mean_cost_ns = (stopper->mean_cost_ns * (share - 1) + typical_ns) / share;
}

// Chooses how many periods pass until the next stop, so as to stay within the budget.
static void plan_next_stop(struct stopper *stopper)
{
	uint64_t allowed_ns = stopper->period_ns * BUDGET_PERCENT / 100;
	uint32_t needed = MIN(stopper->mean_cost_ns / allowed_ns + 1, (uint64_t)MAX_GAP);
	stopper->gap = MIN(needed, 2 * stopper->gap);
	// Each gap varies by chance, so that stops cannot keep step with a loop of the program.
	double chance = 0.75 + 0.5 * rand_r(&stopper->seed) / RAND_MAX;
	stop_timer_set_period(&stopper->timer,
			      (uint64_t)(chance * (double)(stopper->period_ns * stopper->gap)));
	stopper->cpu_at_stop_ns = stop_timer_cpu_ns(&stopper->timer);
}

static void take_sample(struct stopper *stopper)
{
	uint64_t noticed_ns = clock_now_ns();
	stopper->last_stop_ns = noticed_ns;
	struct message *copy = NULL;
	struct registers registers;
	if (tracee_registers(&stopper->tracee, &registers)) {
		copy = copy_stack(stopper, &registers, noticed_ns);
		if (!copy) {
			struct message *request = new_sample(stopper, &registers, noticed_ns, 0);
			request->sample.thread_is_stopped = true;
			inbox_post(stopper->inbox, request, true);
			TEMP_FAILURE_RETRY(sem_wait(&stopper->walked));
		}
	}
	add_cost(stopper, stop_timer_fired_ns(&stopper->timer), noticed_ns);
	plan_next_stop(stopper);
	tracee_resume(&stopper->tracee);
	if (copy)
		inbox_post(stopper->inbox, copy, false);
}

// Returns whether the thread is still ours to trace.
static bool handle(struct stopper *stopper, enum tracee_event event)
{
	if (event == TRACEE_SIGNAL && stop_timer_sent(&stopper->timer, &stopper->tracee.signal))
		take_sample(stopper);
	else if (event == TRACEE_SIGNAL || event == TRACEE_CONTINUED)
		tracee_pass(&stopper->tracee, event);
	else if (event != TRACEE_RUNS)
		return false;
	return true;
}

static bool is_idle(const struct stopper *stopper)
{
	struct thread_status status;
	return clock_now_ns() - stopper->last_stop_ns > IDLE_NS &&
	       (!thread_status_read(stopper->tid, &status) || !strchr("Rt", status.state));
}

static void stop_covering(struct stopper *stopper)
{
	stop_timer_enable(&stopper->timer, false);
	stopper->until_ns = MIN(stopper->until_ns, clock_now_ns());
}

// A SIGSTOP of ours that outlived the tracing would stop the whole process, so wait for it.
static enum tracee_event collect_last_stop(struct stopper *stopper)
{
	for (;;) {
		struct thread_status status;
		bool pending = thread_status_read(stopper->tid, &status) && status.state != 'Z' &&
			       (status.pending >> (SIGSTOP - 1) & 1);
		enum tracee_event event = tracee_wait(&stopper->tracee, false);
		if (!handle(stopper, event) || (event == TRACEE_RUNS && !pending))
			return event;
		if (event == TRACEE_RUNS)
			usleep(200);
	}
}

static void sample_until_done(struct stopper *stopper)
{
	stopper->last_stop_ns = clock_now_ns();
	stopper->since_ns = stopper->last_stop_ns;
	stop_timer_enable(&stopper->timer, true);
	enum tracee_event event;
	bool traced;
	do {
		event = tracee_wait(&stopper->tracee, true);
		traced = handle(stopper, event);
	} while (traced && !stopper->dismissed && !is_idle(stopper));
	stop_covering(stopper);
	if (traced)
		event = collect_last_stop(stopper);
	if (event == TRACEE_EXEC)
		stopper->outcome.privileges_lost = !tracee_restore_privileges(&stopper->tracee);
}

// The kernel also says EPERM of a thread that is ending, or that our last stopper is just leaving.
static int seize(struct stopper *stopper)
{
	int refusal = tracee_seize(&stopper->tracee);
	if (refusal != EPERM)
		return refusal;
	usleep(2000);
	struct thread_status status;
	if (!thread_status_read(stopper->tid, &status) || strchr("ZX", status.state))
		return ESRCH;
	return tracee_seize(&stopper->tracee);
}

static void *run(void *context)
{
	struct stopper *stopper = context;
	thread_prefer_low_latency();
	sigset_t wake;
	sigemptyset(&wake);
	sigaddset(&wake, WAKE_SIGNAL);
	pthread_sigmask(SIG_UNBLOCK, &wake, NULL);

	int refusal = stop_timer_open(&stopper->timer, stopper->tid, stopper->period_ns);
	if (!refusal)
		refusal = seize(stopper);
	if (!refusal)
		sample_until_done(stopper);
	uint64_t since_stop_ns =
		refusal ? 0 : stop_timer_cpu_ns(&stopper->timer) - stopper->cpu_at_stop_ns;
	stop_timer_close(&stopper->timer);
	stopper->outcome.refusal = refusal;

	struct message *message = message_new(MESSAGE_STOPPER_ENDED, clock_now_ns(), 0);
	message->stopper = stopper;
	message->periods = MIN(since_stop_ns / stopper->period_ns, (uint64_t)stopper->gap);
	inbox_post(stopper->inbox, message, true);
	return NULL;
}

static void interrupt_wait(int number)
{
	(void)number;
}

int stopper_start(const struct events *events, struct inbox *inbox, pid_t pid, pid_t tid,
		  struct stopper **out)
{
	sigaction(WAKE_SIGNAL, &(struct sigaction){ .sa_handler = interrupt_wait }, NULL);
	AUTO_FREE struct stopper *stopper = NEW(struct stopper);
	*stopper = (struct stopper){ .inbox = inbox,
				     .pid = pid,
				     .tid = tid,
				     .period_ns = events->period_ns,
				     .since_ns = UINT64_MAX,
				     .until_ns = UINT64_MAX,
				     .tracee = { .arch = events->arch, .tid = tid },
				     .gap = 1,
				     .seed = tid };
	sem_init(&stopper->walked, 0, 0);
	int os_code = thread_start(&stopper->thread, run, stopper);
	if (!os_code)
		*out = take(&stopper);
	return os_code;
}

bool stopper_covers(const struct stopper *stopper, uint64_t time_ns)
{
	return time_ns >= stopper->since_ns && time_ns < stopper->until_ns;
}

void stopper_learn(struct stopper *stopper, const struct message *sample, const struct walk *walk,
		   const struct interpreted_process *interpreted)
{
	stopper->interpreted = interpreted;
	// One copy cannot hold the frames of an alternate stack and those that it interrupted.
	stopper->has_several_stacks |= walk->changed_stacks;
	if (stopper->has_several_stacks || walk->end == STACK_CUT_WINDOW)
		stopper->stack_top = 0;
	else if (walk->end == STACK_COMPLETE || walk->end == STACK_INFERRED)
		stopper->stack_top = walk->last_sp;
	if (sample->sample.thread_is_stopped)
		sem_post(&stopper->walked);
}

void stopper_dismiss(struct stopper *stopper)
{
	stopper->dismissed = true;
	stopper_tend(stopper);
}

void stopper_tend(struct stopper *stopper)
{
	if (stopper->dismissed || stopper->last_stop_ns + IDLE_NS < clock_now_ns())
		pthread_kill(stopper->thread, WAKE_SIGNAL);
}

struct stopper_outcome stopper_free(struct stopper *stopper)
{
	pthread_join(stopper->thread, NULL);
	struct stopper_outcome outcome = stopper->outcome;
	sem_destroy(&stopper->walked);
	free(stopper);
	return outcome;
}
