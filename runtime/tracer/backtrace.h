#pragma once

#include <stddef.h>

#include "wire/tracer.h"

// Fills `frames` with up to TRACE_MAX_FRAMES return addresses, from `first` outwards.
enum trace_stack_end backtrace_from(uintptr_t first, uint64_t *frames, size_t *count);
