// Exact sampling of one thread: a thread of ours that traces it, stops it once each period of CPU
// time, and posts its registers and whole stack. All functions are for the sampler's own thread.
#pragma once

#include "collect/sample/perf/inbox.h"
#include "interpreters/interpreters.h"

struct stopper;

// Returns 0 or an errno. The stopper's last message is MESSAGE_STOPPER_ENDED.
int stopper_start(const struct events *events, struct inbox *inbox, pid_t pid, pid_t tid,
		  struct stopper **out);

// Whether the thread's user time at that moment is sampled by stops, and so not by windows.
bool stopper_covers(const struct stopper *stopper, uint64_t time_ns);

// Must follow each of its samples. It tells how much to copy next time and whether to probe, and
// releases a thread that was kept stopped for the walk.
void stopper_learn(struct stopper *stopper, const struct message *sample, const struct walk *walk,
		   const struct interpreted_process *interpreted);

// Asks it to let the thread go. Follow with stopper_tend() until it has ended.
void stopper_dismiss(struct stopper *stopper);
// Call it every few tens of milliseconds: the stopper has no timer of its own.
void stopper_tend(struct stopper *stopper);

struct stopper_outcome {
	int refusal; // the errno if the thread could not be traced
	bool privileges_lost;
};

// After MESSAGE_STOPPER_ENDED.
struct stopper_outcome stopper_free(struct stopper *stopper);
