// `--stacks exact` with perf events: runs a stopper for every thread, and writes their samples.
//
// A thread that is being stopped has two timers, and each moment of its time must count once. So
// its windows count only for its time in the kernel, and until its stopper is at work.
#pragma once

#include "collect/sample/shared/samples.h"
#include "collect/sample/stops/stopper.h"

struct stopped_thread {
	struct stopper *stopper;
	uint64_t retry_ns; // no stopper starts before this
	bool was_stopped;
	struct sample last_stop; // not written yet
	struct sample unclaimed; // with a group: what its windows have counted since
};

struct stops {
	const struct events *events;
	struct inbox *inbox;
	struct samples *samples;
	ARRAY(struct stopped_thread) threads; // by row
	ARRAY(uint32_t) stopped_rows;
	bool paused;
	uint64_t threads_ever_stopped;
	uint64_t periods;	// that stops stand for
	uint64_t never_claimed; // periods of windows that no stop lent a stack to
};

// Takes every sample, of the kernel or of a stopper.
void stops_add_sample(struct stops *stops, const struct message *message);
void stops_stopper_ended(struct stops *stops, const struct message *message);
// Takes the thread that mapped new code.
void stops_mappings_changed(struct stops *stops, uint32_t changed_thread);
// Call it every few tens of milliseconds.
void stops_tend(struct stops *stops);
// Dismisses all stoppers, and sets `paused` so that none starts. They are gone when `stopped_rows`
// is empty.
void stops_dismiss_all(struct stops *stops);
void stops_release(struct stops *stops);
