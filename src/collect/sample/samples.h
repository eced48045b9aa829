// Unwinds each sample and adds it to the recording.
#pragma once

#include "collect/sample/counter_deltas.h"
#include "collect/sample/depth.h"
#include "collect/sample/jit.h"
#include "collect/sample/waits.h"
#include "recording/stack_builder.h"

struct pending_sample {
	uint64_t time_ns;
	uint32_t thread, stack; // thread 0 if it does not count
	uint32_t weight;
	struct counter_values counted;
};

// Start with all zero but the first three.
struct samples {
	struct tasks *tasks;
	struct depth_policy *depth;
	struct stack_builder stacks;
	struct waits waits; // unused if it has no period
	struct jit jit;
	struct walk walk;
	struct buffer stopped_stack;
	ARRAY(struct pending_sample) last_stops; // by thread
	// With a group: what the windows that did not count had brought, by thread.
	ARRAY(struct pending_sample) unclaimed;
	struct counter_deltas deltas;
	uint64_t written, never_claimed;
	uint32_t kernel_module;
	// In sampling periods. `thinned` are those of stops that stood for more than one.
	uint64_t in_kernel, by_stops, thinned;
	uint32_t largest_weight;
};

// Takes a message of the kinds from MESSAGE_MAPPING to MESSAGE_EXIT.
void samples_apply(struct samples *samples, struct message *message);
void samples_add(struct samples *samples, const struct message *message);
// Of a thread that the caller keeps stopped.
void samples_add_stopped(struct samples *samples, uint32_t thread, struct task_moment at,
			 const struct registers *registers, uint32_t weight);
void samples_end_stops(struct samples *samples, const struct message *stopper_ended);
void samples_release(struct samples *samples);
