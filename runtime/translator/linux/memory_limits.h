// RLIMIT_AS and RLIMIT_DATA. The kernel would charge the translator's gigabytes of address space to
// them, so the translator keeps the program's limits itself, and charges only the program's
// mappings.
#pragma once

#include "translator/engine/thread.h"

// These take over the kernel's limits, and those that were copied for an exec or a fork.
void memory_limits_start(void);
void memory_limits_inherit(const struct thread *predecessor);
// For setrlimit, getrlimit and prlimit64.
long memory_limits_call(struct thread *thread, long number, const uint64_t arguments[6]);

// Whether the program may map `size` bytes in place of what lies from `start` to `end`. Data is
// private and writable. These need the lock.
bool memory_limits_allow(uint64_t start, uint64_t end, uint64_t size, bool is_data);
// Call when the kernel has refused a mapping of this size for lack of memory.
void memory_limits_explain_refusal(uint64_t size);

// A new process gets a copy of the limits, and keeps it in its thread if it shares the memory.
void memory_limits_copy(const struct thread *from, struct thread *to);
// Has the kernel enforce the soft limits, for the exec of a program that runs natively; or no more.
void memory_limits_hand_over(const struct thread *thread, bool to_kernel);
