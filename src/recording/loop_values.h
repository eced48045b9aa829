// What the stream WORK says about a loop: its counts, and its times from the timing pass.
#pragma once

#include "wire/loop_counts.h"

enum { LOOP_CPU_NS = LOOP_COUNT_KINDS, LOOP_ELAPSED_NS, LOOP_VALUE_KINDS };

extern const char *const loop_value_names[LOOP_VALUE_KINDS];
