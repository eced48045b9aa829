// The CPU time that has no sample, as a row of its own, so that it inflates no other share.
#pragma once

#include "collect/sample/shared/samples.h"
#include "collect/sample/shared/subject.h"

struct cpu_times {
	uint64_t user_ns, kernel_ns;
};

// What the kernel has charged to the subject so far. It leaves out the processes that have ended
// and that no other of the subject waited for.
struct cpu_times subject_cpu_times(struct subject subject, const struct tasks *tasks);

// For time of which the thread and the moment are known.
void unsampled_add(struct samples *samples, uint32_t thread, uint64_t time_ns, uint64_t periods);
// Adds what all samples together fall short of `used`, unless the kernel's accounting can err by
// that much. Returns the number of periods added.
uint64_t unsampled_add_rest(struct samples *samples, struct cpu_times used, uint64_t end_ns);
// Names the frame in an array that has an entry for each module.
void unsampled_name(const struct samples *samples, struct jit_symbols *by_module);
