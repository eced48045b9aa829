// The CPU that the program sees: this one, or a named one that is the same on every machine.
#pragma once

#include "translator/engine/instruction.h"

// The kinds of instruction that the engine leaves to arch_emulate() or arch_obstacle().
enum { CPUID = FIRST_ARCH_KIND, XGETBV, RDTSC, RDTSCP, USES_GS, FAR_BRANCH, SYSTEM_CALL_32 };

#define USES_GS_REASON "it uses the GS register, which the translator needs"
#define SINGLE_STEP_REASON "it single-steps itself with the trap flag"
