// Finds the stack that a thread started on. sear takes any other stack for a coroutine's.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "wire/tracer.h"

// Call it on the first thread, with an address above all its frames.
void own_stack_start(const void *top);
// Gives the start and the size of the calling thread's stack. The size is 0 if they are unknown.
// This may run in a sled.
enum trace_stack_kind own_stack_find(uint64_t range[2]);
