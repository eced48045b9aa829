// Samples the CPU time that the regular timer cannot: what a thread uses after its last sample.
//
// A new thread's timer starts with a full period, so each thread ends with up to one period that
// has no sample. Where threads or processes are short, that is much of their time, or all of it.
// The kernel has no way to shift a timer. But a new thread inherits the period that an event has
// at that moment, so the creators of short threads get an *extra timer*, whose period is
// drawn anew all the time, evenly from up to one regular period. A thread of a tenth of a period
// then meets its extra timer with a chance of a tenth, at any point of its life alike.
//
// An extra timer's period is fixed for each thread's life, and a short one is costly. So all extra
// timers are closed a few times a second, which also takes them from the threads that turned out to
// be long.
#pragma once

#include "collect/sample/perf/events.h"
#include "collect/sample/shared/samples.h"

struct timed_thread;

struct extra_timers {
	const struct events *events;
	struct samples *samples;
	bool is_wanted;
	ARRAY(struct timed_thread) threads; // by row
	struct fd_list timers, anchors;
	uint64_t epoch, epoch_start_ns; // an epoch lasts until the extra timers are closed
	uint64_t regular_samples, extra_samples, short_threads; // in this epoch
	uint64_t drawn_ns;
	double draw, owed_weight;
};

struct extra_timers extra_timers_init(const struct events *events, struct samples *samples,
				      bool is_wanted);
// Takes every message, before the tasks do. Returns true if it was the sample of an extra timer.
bool extra_timers_take(struct extra_timers *extra, const struct message *message);
// Takes a MESSAGE_FORK, after the tasks.
void extra_timers_thread_began(struct extra_timers *extra, const struct message *fork);
// Call it every few tens of milliseconds.
void extra_timers_tend(struct extra_timers *extra, uint64_t now_ns);
void extra_timers_close(struct extra_timers *extra);
void extra_timers_release(struct extra_timers *extra);
