// The time that threads spend off the CPU, as samples of the same weight as those of CPU time.
//
// The kernel tells exactly when a thread leaves a CPU and returns, but not where. A blocked
// thread's stack is read from outside, and counts only if the records later show that it slept all
// the while. Waits too short to be caught go to the next short one that is, which samples them
// fairly.
#pragma once

#include "collect/sample/shared/blocked_stack.h"
#include "collect/sample/shared/message.h"
#include "recording/stack_builder.h"
#include "symbols/jit_symbols.h"

struct waiting_thread;

struct waits {
	struct tasks *tasks;
	struct stack_builder *stacks;
	uint64_t period_ns;
	bool kernel_is_sampled;
	ARRAY(struct waiting_thread) threads;
	struct map thread_by_tid; // an index, plus one
	ARRAY(uint32_t) to_look_at;
	uint32_t module; // of the frames that name the kinds
	uint64_t totals[WAIT_KIND_COUNT];
	struct blocked_walker walker;
};

static inline struct waits waits_init(struct tasks *tasks, struct stack_builder *stacks,
				      uint64_t period_ns, bool kernel_is_sampled)
{
	return (struct waits){ tasks, stacks, period_ns, kernel_is_sampled };
}

// A thread that was there before the recording, and may be waiting.
void waits_meet(struct waits *waits, pid_t tid, uint32_t row);
// Takes any message, after the tasks have.
void waits_follow(struct waits *waits, const struct message *message);
// A sample of the thread's CPU time has been written.
void waits_count_sample(struct waits *waits, uint32_t row, uint32_t user_stack, uint64_t weight);
// Reads the stacks of the threads that have blocked. Call it after each batch of messages.
void waits_look(struct waits *waits);
// Ends all waits at this time.
void waits_end(struct waits *waits, uint64_t time_ns);
// Names the frames in an array that has an entry for each module.
void waits_release(struct waits *waits, struct jit_symbols *by_module);
