#include "collect/sample/perf/probes.h"

#include <math.h>
#include <sys/ioctl.h>

#include "base/clock.h"
#include "pmu/event.h"

#define EPOCH_NS (200 * NS_PER_MS)
// An interrupt takes half this long in a virtual machine.
#define LEAST_PERIOD_NS (50 * NS_PER_US)
// A new period costs one system call for each timer.
#define DRAW_NS_PER_TIMER (50 * NS_PER_US)

enum {
	SHORT_THREAD_SAMPLES = 10,
	// Probes start when this many short threads have ended, and one for each so many samples.
	LEAST_SHORT_THREADS = 3,
	SAMPLES_PER_SHORT_THREAD = 25,
	MAX_CREATORS = 8,
	// Probes fire about three times as often as the regular timer. An epoch in which they fire
	// much more often has a long thread with a short period, and ends early.
	PROBES_PER_SAMPLE = 8,
	SPARE_PROBES = 400,
};

// The time of one thread on one CPU, which has its own timers, since its last regular sample.
struct tail {
	uint32_t ring;
	bool follows_sample;
	double weight;
	struct sample sample; // one of its probe's, chosen by weight
};

struct probed_thread {
	uint32_t creator; // a row
	uint32_t regular_samples;
	uint64_t covered_in; // the epoch in which its new threads get a probe
	bool has_probe;	     // from its start, in that epoch
	ARRAY(struct tail) tails;
};

struct probes probes_init(const struct events *events, struct samples *samples, bool is_wanted)
{
	is_wanted &= events->period_ns > 2 * LEAST_PERIOD_NS;
	return (struct probes){ events, samples, is_wanted, .epoch = 1, .owed_weight = 0.5 };
}

static struct probed_thread *thread_at(struct probes *probes, uint32_t row)
{
	array_extend(&probes->threads, (size_t)row + 1);
	return &probes->threads.items[row];
}

static uint32_t row_of(const struct probes *probes, pid_t tid)
{
	return map_get(&probes->samples->tasks->thread_by_tid, tid);
}

static bool has_probe(const struct probes *probes, const struct probed_thread *thread)
{
	return thread->has_probe && thread->covered_in == probes->epoch;
}

static struct tail *tail_on(struct probed_thread *thread, uint32_t ring)
{
	array_for_each (tail, &thread->tails)
		if (tail->ring == ring)
			return tail;
	size_t index = array_push(&thread->tails, (struct tail){ ring });
	return &thread->tails.items[index];
}

// Steps of the golden ratio cover the range more evenly than chance would.
static uint64_t draw_period(struct probes *probes)
{
	probes->draw = fmod(probes->draw + 0.6180339887498949, 1);
	uint64_t regular_ns = probes->events->period_ns;
	return MAX((uint64_t)(probes->draw * (double)(regular_ns - 1)), LEAST_PERIOD_NS);
}

static void open_probe(struct probes *probes, uint32_t row)
{
	const struct events *events = probes->events;
	const struct thread *creator = &probes->samples->tasks->rec->threads.items[row];
	struct probed_thread *thread = thread_at(probes, row);
	if (!row || creator->end_ns || thread->covered_in == probes->epoch ||
	    probes->anchors.count == MAX_CREATORS || events->is_disabled)
		return;
	// At a switch between threads that inherited all of each other's events, the kernel swaps
	// their timers rather than stop them. An event that is not inherited prevents that.
	struct perf_event_attr attributes = cpu_clock_attributes(0);
	attributes.config = PERF_COUNT_SW_DUMMY;
	int anchor = perf_event_open(&attributes, (pid_t)creator->tid, -1);
	if (anchor < 0)
		return;
	if (!probes->anchors.count)
		probes->epoch_start_ns = clock_now_ns();
	array_push(&probes->anchors, anchor);
	events_open_probe(events, (pid_t)creator->tid, draw_period(probes), &probes->timers);
	thread->covered_in = probes->epoch;
	thread->has_probe = false;
}

static void add_probe_sample(struct probes *probes, struct probed_thread *thread,
			     const struct message *message)
{
	struct samples *samples = probes->samples;
	struct tail *tail = tail_on(thread, message->sample.ring);
	// In a thread's first period, the first sample alone is equally likely at any point. Later,
	// the probe is out of step with the regular timer, and each sample counts for its period.
	if (!tail->follows_sample && tail->weight > 0)
		return;
	double weight = tail->follows_sample
				? (double)message->sample.period / (double)probes->events->period_ns
				: 1;
	tail->weight += weight;
	if (drand48() * tail->weight > weight)
		return;
	tail->sample = samples_begin(samples, message);
	samples_walk(samples, tail->sample.thread, message, NULL);
	tail->sample.stack = samples_stack(samples, &samples->walk, message);
}

static void end_thread(struct probes *probes, struct probed_thread *thread)
{
	array_for_each (tail, &thread->tails) {
		probes->owed_weight += has_probe(probes, thread) ? tail->weight : 0;
		tail->sample.weight = (uint32_t)probes->owed_weight;
		probes->owed_weight -= tail->sample.weight;
		if (tail->sample.weight)
			samples_write(probes->samples, &tail->sample);
	}
	free(thread->tails.items);
	memset(&thread->tails, 0, sizeof(thread->tails));
	if (thread->regular_samples < SHORT_THREAD_SAMPLES &&
	    ++probes->short_threads >= LEAST_SHORT_THREADS &&
	    probes->short_threads * SAMPLES_PER_SHORT_THREAD > probes->regular_samples)
		open_probe(probes, thread->creator);
}

// An exec gives the thread a new row, and its timers run on.
static void move_to_next_row(struct probes *probes, uint32_t row)
{
	struct probed_thread moved = *thread_at(probes, row);
	*thread_at(probes, row) = (struct probed_thread){ 0 };
	*thread_at(probes, probes->samples->tasks->rec->threads.count) = moved;
}

bool probes_take(struct probes *probes, const struct message *message)
{
	uint64_t regular_ns = probes->events->period_ns;
	if (!probes->is_wanted || message->stopper)
		return false;
	uint32_t row = row_of(probes, message->tid);
	struct probed_thread *thread = thread_at(probes, row);
	if (message->kind == MESSAGE_EXIT && row)
		end_thread(probes, thread);
	else if (message->kind == MESSAGE_EXEC)
		move_to_next_row(probes, row);
	if (message->kind != MESSAGE_SAMPLE)
		return false;
	if (message->sample.period != regular_ns) {
		probes->probe_samples++;
		if (has_probe(probes, thread))
			add_probe_sample(probes, thread, message);
		return true;
	}
	probes->regular_samples += 1 + message->sample.skipped;
	thread->regular_samples += 1 + message->sample.skipped;
	if (has_probe(probes, thread))
		*tail_on(thread, message->sample.ring) =
			(struct tail){ message->sample.ring, true };
	return false;
}

void probes_thread_began(struct probes *probes, const struct message *fork)
{
	uint32_t creator = row_of(probes, fork->parent.tid);
	uint64_t covered_in = thread_at(probes, creator)->covered_in;
	*thread_at(probes, row_of(probes, fork->tid)) =
		(struct probed_thread){ creator, .covered_in = covered_in, .has_probe = true };
	uint64_t now_ns = clock_now_ns();
	if (covered_in != probes->epoch ||
	    now_ns - probes->drawn_ns < probes->timers.count * DRAW_NS_PER_TIMER)
		return;
	probes->drawn_ns = now_ns;
	uint64_t period_ns = draw_period(probes);
	fd_list_control(&probes->timers, PERF_EVENT_IOC_PERIOD, &period_ns);
}

void probes_close(struct probes *probes)
{
	fd_list_close(&probes->timers);
	fd_list_close(&probes->anchors);
	probes->epoch++;
}

void probes_tend(struct probes *probes, uint64_t now_ns)
{
	if (now_ns < probes->epoch_start_ns + EPOCH_NS &&
	    probes->probe_samples < probes->regular_samples * PROBES_PER_SAMPLE + SPARE_PROBES)
		return;
	// Where short threads were still coming, the next one opens the probes again.
	probes->short_threads =
		probes->short_threads >= LEAST_SHORT_THREADS ? LEAST_SHORT_THREADS - 1 : 0;
	probes->regular_samples = probes->probe_samples = 0;
	probes->epoch_start_ns = now_ns;
	probes_close(probes);
}

void probes_release(struct probes *probes)
{
	free(probes->timers.items);
	free(probes->anchors.items);
	array_for_each (thread, &probes->threads)
		free(thread->tails.items);
	free(probes->threads.items);
}
