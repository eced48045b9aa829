// Unwinds samples and adds them to the recording, whichever way they were taken.
#pragma once

#include "collect/sample/shared/counter_deltas.h"
#include "collect/sample/shared/jit.h"
#include "collect/sample/shared/waits.h"
#include "interpreters/interpreters.h"
#include "recording/stack_builder.h"

// A row of the stream of samples.
struct sample {
	uint64_t time_ns;
	uint32_t thread, stack; // thread 0 if there is no sample
	uint32_t weight;	// in sampling periods
	struct counter_values counted;
};

struct samples {
	struct tasks *tasks;
	// With other events than the timer: how many a sample stands for, and whether it brings
	// totals.
	uint64_t event_period;
	bool has_totals;
	struct stack_builder stacks;
	struct waits waits; // unused if it has no period
	struct jit jit;
	struct interpreters interpreters;
	struct walk walk;	    // the latest
	bool walk_used_probe;	    // it has frames that only a probe of the heap can give
	struct stack_memory memory; // that it read
	struct buffer stopped_stack;
	struct counter_deltas deltas;
	uint32_t kernel_module, unsampled_module;
	// In sampling periods. `thinned` are those of samples that stand for more than one.
	uint64_t written, in_kernel, thinned, unsampled;
	uint64_t taken; // the samples themselves, whatever their weight
	uint32_t largest_weight;
};

struct samples samples_init(struct tasks *tasks, uint64_t event_period, bool has_totals);
// Takes a message of the kinds from MESSAGE_MAPPING to MESSAGE_EXIT.
void samples_apply(struct samples *samples, struct message *message);

// A sample of the kernel's becomes a row in these four steps. The first gives all but its stack,
// and must see each thread's samples once and in order.
struct sample samples_begin(struct samples *samples, const struct message *message);
// Sets `walk` and `memory`. `outer` is NULL, or the MESSAGE_OUTER_STACK that continues the window.
void samples_walk(struct samples *samples, uint32_t thread, const struct message *message,
		  const struct message *outer);
uint32_t samples_stack(struct samples *samples, const struct walk *walk,
		       const struct message *message);
void samples_write(struct samples *samples, const struct sample *sample);
// In place of the last two, for a sample without kernel frames or counters.
void samples_write_walk(struct samples *samples, uint32_t thread, uint64_t time_ns,
			uint32_t weight);

// Moves the weight and the counts of `from`, which is then empty.
void sample_absorb(struct sample *to, struct sample *from);
void samples_release(struct samples *samples);
