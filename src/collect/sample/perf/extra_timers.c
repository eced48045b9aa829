#include "collect/sample/perf/extra_timers.h"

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
	// Extra timers start when this many short threads have ended, and one for each so many
	// samples.
	LEAST_SHORT_THREADS = 3,
	SAMPLES_PER_SHORT_THREAD = 25,
	MAX_CREATORS = 8,
	// Extra timers fire about three times as often as the regular timer. An epoch in which they
	// fire much more often has a long thread with a short period, and ends early.
	EXTRA_PER_SAMPLE = 8,
	SPARE_EXTRA_SAMPLES = 400,
};

// The time of one thread on one CPU, which has its own timers, since its last regular sample.
struct tail {
	uint32_t ring;
	bool follows_sample;
	double weight;
	struct sample sample; // one of its extra timer's, chosen by weight
};

struct timed_thread {
	uint32_t creator; // a row
	uint32_t regular_samples;
	uint64_t covered_in;  // the epoch in which its new threads get an extra timer
	bool has_extra_timer; // from its start, in that epoch
	ARRAY(struct tail) tails;
};

struct extra_timers extra_timers_init(const struct events *events, struct samples *samples,
				      bool is_wanted)
{
	is_wanted &= events->period_ns > 2 * LEAST_PERIOD_NS;
	return (struct extra_timers){ events, samples, is_wanted, .epoch = 1, .owed_weight = 0.5 };
}

static struct timed_thread *thread_at(struct extra_timers *extra, uint32_t row)
{
	array_extend(&extra->threads, (size_t)row + 1);
	return &extra->threads.items[row];
}

static uint32_t row_of(const struct extra_timers *extra, pid_t tid)
{
	return map_get(&extra->samples->tasks->thread_by_tid, tid);
}

static bool has_extra_timer(const struct extra_timers *extra, const struct timed_thread *thread)
{
	return thread->has_extra_timer && thread->covered_in == extra->epoch;
}

static struct tail *tail_on(struct timed_thread *thread, uint32_t ring)
{
	array_for_each (tail, &thread->tails)
		if (tail->ring == ring)
			return tail;
	size_t index = array_push(&thread->tails, (struct tail){ ring });
	return &thread->tails.items[index];
}

// Steps of the golden ratio cover the range more evenly than chance would.
static uint64_t draw_period(struct extra_timers *extra)
{
	extra->draw = fmod(extra->draw + 0.6180339887498949, 1);
	uint64_t regular_ns = extra->events->period_ns;
	return MAX((uint64_t)(extra->draw * (double)(regular_ns - 1)), LEAST_PERIOD_NS);
}

static void open_extra_timer(struct extra_timers *extra, uint32_t row)
{
	const struct events *events = extra->events;
	const struct thread *creator = &extra->samples->tasks->rec->threads.items[row];
	struct timed_thread *thread = thread_at(extra, row);
	if (!row || creator->end_ns || thread->covered_in == extra->epoch ||
	    extra->anchors.count == MAX_CREATORS || events->is_disabled)
		return;
	// At a switch between threads that inherited all of each other's events, the kernel swaps
	// their timers rather than stop them. An event that is not inherited prevents that.
	struct perf_event_attr attributes = cpu_clock_attributes(0);
	attributes.config = PERF_COUNT_SW_DUMMY;
	int anchor = perf_event_open(&attributes, (pid_t)creator->tid, -1);
	if (anchor < 0)
		return;
	if (!extra->anchors.count)
		extra->epoch_start_ns = clock_now_ns();
	array_push(&extra->anchors, anchor);
	events_open_extra_timer(events, (pid_t)creator->tid, draw_period(extra), &extra->timers);
	thread->covered_in = extra->epoch;
	thread->has_extra_timer = false;
}

static void add_extra_sample(struct extra_timers *extra, struct timed_thread *thread,
			     const struct message *message)
{
	struct samples *samples = extra->samples;
	struct tail *tail = tail_on(thread, message->sample.ring);
	// In a thread's first period, the first sample alone is equally likely at any point. Later,
	// the extra timer is out of step with the regular timer, and each sample counts for its
	// period.
	if (!tail->follows_sample && tail->weight > 0)
		return;
	double weight = tail->follows_sample
				? (double)message->sample.period / (double)extra->events->period_ns
				: 1;
	tail->weight += weight;
	if (drand48() * tail->weight > weight)
		return;
	tail->sample = samples_begin(samples, message);
	samples_walk(samples, tail->sample.thread, message, NULL);
	tail->sample.stack = samples_stack(samples, &samples->walk, message);
}

static void end_thread(struct extra_timers *extra, struct timed_thread *thread)
{
	array_for_each (tail, &thread->tails) {
		extra->owed_weight += has_extra_timer(extra, thread) ? tail->weight : 0;
		tail->sample.weight = (uint32_t)extra->owed_weight;
		extra->owed_weight -= tail->sample.weight;
		if (tail->sample.weight)
			samples_write(extra->samples, &tail->sample);
	}
	free(thread->tails.items);
	memset(&thread->tails, 0, sizeof(thread->tails));
	if (thread->regular_samples < SHORT_THREAD_SAMPLES &&
	    ++extra->short_threads >= LEAST_SHORT_THREADS &&
	    extra->short_threads * SAMPLES_PER_SHORT_THREAD > extra->regular_samples)
		open_extra_timer(extra, thread->creator);
}

// An exec gives the thread a new row, and its timers run on.
static void move_to_next_row(struct extra_timers *extra, uint32_t row)
{
	struct timed_thread moved = *thread_at(extra, row);
	*thread_at(extra, row) = (struct timed_thread){ 0 };
	*thread_at(extra, extra->samples->tasks->rec->threads.count) = moved;
}

bool extra_timers_take(struct extra_timers *extra, const struct message *message)
{
	uint64_t regular_ns = extra->events->period_ns;
	if (!extra->is_wanted || message->stopper)
		return false;
	uint32_t row = row_of(extra, message->tid);
	struct timed_thread *thread = thread_at(extra, row);
	if (message->kind == MESSAGE_EXIT && row)
		end_thread(extra, thread);
	else if (message->kind == MESSAGE_EXEC)
		move_to_next_row(extra, row);
	if (message->kind != MESSAGE_SAMPLE)
		return false;
	if (message->sample.period != regular_ns) {
		extra->extra_samples++;
		if (has_extra_timer(extra, thread))
			add_extra_sample(extra, thread, message);
		return true;
	}
	extra->regular_samples += 1 + message->sample.skipped;
	thread->regular_samples += 1 + message->sample.skipped;
	if (has_extra_timer(extra, thread))
		*tail_on(thread, message->sample.ring) =
			(struct tail){ message->sample.ring, true };
	return false;
}

void extra_timers_thread_began(struct extra_timers *extra, const struct message *fork)
{
	uint32_t creator = row_of(extra, fork->parent.tid);
	uint64_t covered_in = thread_at(extra, creator)->covered_in;
	*thread_at(extra, row_of(extra, fork->tid)) =
		(struct timed_thread){ creator, .covered_in = covered_in, .has_extra_timer = true };
	uint64_t now_ns = clock_now_ns();
	if (covered_in != extra->epoch ||
	    now_ns - extra->drawn_ns < extra->timers.count * DRAW_NS_PER_TIMER)
		return;
	extra->drawn_ns = now_ns;
	uint64_t period_ns = draw_period(extra);
	fd_list_control(&extra->timers, PERF_EVENT_IOC_PERIOD, &period_ns);
}

void extra_timers_close(struct extra_timers *extra)
{
	fd_list_close(&extra->timers);
	fd_list_close(&extra->anchors);
	extra->epoch++;
}

void extra_timers_tend(struct extra_timers *extra, uint64_t now_ns)
{
	if (now_ns < extra->epoch_start_ns + EPOCH_NS &&
	    extra->extra_samples < extra->regular_samples * EXTRA_PER_SAMPLE + SPARE_EXTRA_SAMPLES)
		return;
	// Where short threads were still coming, the next one opens the extra timers again.
	extra->short_threads =
		extra->short_threads >= LEAST_SHORT_THREADS ? LEAST_SHORT_THREADS - 1 : 0;
	extra->regular_samples = extra->extra_samples = 0;
	extra->epoch_start_ns = now_ns;
	extra_timers_close(extra);
}

void extra_timers_release(struct extra_timers *extra)
{
	free(extra->timers.items);
	free(extra->anchors.items);
	array_for_each (thread, &extra->threads)
		free(thread->tails.items);
	free(extra->threads.items);
}
