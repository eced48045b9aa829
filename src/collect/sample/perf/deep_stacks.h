// Writes the kernel's samples, and completes those whose stack goes on beyond their window.
//
// Such a sample waits for a copier's message with the rest. It is *caught* if the kernel's records
// show that its thread stayed off the CPU from the sample to the end of that copy, and *missed*
// otherwise. A missed sample adds its weight to the nearest caught one
// of its thread, as if deep stacks had been sampled at a lower rate. With none near, it is cut.
//
// Every sample of an interpreter waits likewise, for what the copier's probe finds in its heap.
#pragma once

#include "collect/sample/perf/copiers.h"
#include "collect/sample/shared/samples.h"

struct deep_thread;

struct deep_stacks {
	const struct events *events;
	struct samples *samples;
	struct copiers *copiers;	   // or NULL to use the windows alone
	ARRAY(struct deep_thread) threads; // by row
	ARRAY(uint32_t) unsettled_rows;	   // of threads with samples that are not written yet
};

void deep_stacks_add_sample(struct deep_stacks *deep, const struct message *message);
// Takes any other message, before the tasks do.
void deep_stacks_follow(struct deep_stacks *deep, const struct message *message);
// Writes what is held of threads that have had no deep sample since this time.
void deep_stacks_settle(struct deep_stacks *deep, uint64_t time_ns);
void deep_stacks_release(struct deep_stacks *deep);
