// The CPU that the program sees: this one, or a named one that is the same on every machine.
#pragma once

#include "translator/thread.h"

// Refuses a CPU that this one cannot stand in for.
void cpu_start(void);
// CPUID and XGETBV.
void cpu_identify(uint64_t registers[REGISTER_COUNT]);
void cpu_read_features(uint64_t registers[REGISTER_COUNT]);
// For AT_HWCAP.
uint32_t cpu_capabilities(void);
