// Copies the part of a stack that lies beyond the kernel's window, with no signal and no ptrace.
//
// Each CPU gets a thread of ours, pinned there, that sleeps until the kernel writes a sample. The
// wake-up comes inside the timer's interrupt, so the scheduler as a rule hands over the CPU before
// the sampled thread has run another instruction. That thread is then merely preempted, which no
// system call notices, and its stack stands still while the copier reads it.
//
// A copy proves nothing by itself. deep_stacks.c uses it only if the kernel's records of context
// switches show that the thread lost its CPU at once, and did not get one back before the copy
// ended.
#pragma once

#include "base/clock.h"
#include "collect/sample/perf/inbox.h"
#include "interpreters/interpreters.h"

// What to copy of one thread. The unwinder learns it from earlier samples.
struct copy_hint {
	uint64_t top;	    // where its stack ends, or 0 if that is not known
	uint64_t guess;	    // how many bytes to copy where no end is known
	uint64_t elsewhere; // the start of a second stack that its frames go on in, or 0
};

// From a sample to the switch that its wake-up causes, the kernel needs about 20 µs in a virtual
// machine. A thread that kept its CPU for much longer has run on.
#define HANDOVER_NS (100 * NS_PER_US)

enum { FIRST_COPY_GUESS = 512 << 10, MAX_COPY = 64 << 20 };

struct copiers;

// No thread starts yet.
struct copiers *copiers_new(struct events *events, struct inbox *inbox);
// Makes sure that the CPU of this ring has a copier. It posts MESSAGE_OUTER_STACK, and ends by
// itself when it has had nothing to copy for a while.
void copiers_start(struct copiers *copiers, uint32_t ring);
void copiers_set_hint(struct copiers *copiers, pid_t tid, struct copy_hint hint);
// From now on, each sample of this process gets a message, with what its interpreter's probe finds.
// The process must outlast the copiers.
void copiers_set_probe(struct copiers *copiers, const struct interpreted_process *process);
// The errno if a stack could not be read for lack of rights, or else 0.
int copiers_refusal(const struct copiers *copiers);
// Asks all to end, and returns whether they have. The inbox must be emptied until then.
bool copiers_dismiss(struct copiers *copiers);
void copiers_free(struct copiers *copiers);
