// Where the stack lies that a thread was born with. sear takes any other for a coroutine's.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "wire/tracer.h"

// Call it on the first thread, with an address above all its frames.
void own_stack_start(const void *top);
// Gives the calling thread's start and size, which is 0 if they are unknown. It may run in a sled.
enum trace_stack_kind own_stack_find(uint64_t range[2]);
