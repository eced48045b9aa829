// Decides which threads are sampled by stopping them, and runs their stoppers.
//
// A thread that is being stopped has two timers, and each moment of its time must count once. In
// auto mode, the windows speak for the moments when its stack fits one, and the stops for the rest.
#pragma once

#include "collect/sample/sampler.h"
#include "collect/sample/stopper.h"

struct thread_depth {
	struct stopper *stopper;
	uint64_t retry_ns; // no stopper starts before this
	uint64_t repaired_ns;
	uint32_t credit;  // earned by samples that fit the window, spent by those that do not
	float deep_share; // of its recent samples, while it is being stopped
	uint8_t repairs;
	bool was_stopped;
	bool stops_only; // its windows keep meeting untouched pages, so none of them counts
};

// Start with all zero but the first four.
struct depth_policy {
	enum stack_mode mode;
	const struct events *events;
	struct inbox *inbox;
	struct tasks *tasks;
	ARRAY(struct thread_depth) threads; // by row
	ARRAY(uint32_t) stopped_rows;
	uint64_t threads_ever_stopped;
	bool paused;
};

// Takes the outcome of every sample, and returns whether the sample counts.
bool depth_observe(struct depth_policy *policy, uint32_t row, const struct message *sample,
		   const struct stack_memory *memory, const struct walk *walk);
uint32_t depth_thread_of(struct depth_policy *policy, const struct stopper *stopper);
void depth_stopper_ended(struct depth_policy *policy, struct stopper *stopper);
// Takes the thread that mapped new code.
void depth_mappings_changed(struct depth_policy *policy, uint32_t changed_thread);
// Call it every few tens of milliseconds.
void depth_tend(struct depth_policy *policy);
// Dismisses all stoppers, and sets `paused` so that none starts. They are gone when `stopped_rows`
// is empty.
void depth_dismiss_all(struct depth_policy *policy);
void depth_release(struct depth_policy *policy);
