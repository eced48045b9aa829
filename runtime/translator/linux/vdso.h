// The kernel's code for reading clocks without a system call.
#pragma once

#include <stdint.h>

// Makes the translator's own vdso, which lies at this address, part of the program's address space.
// Returns the address, or 0 if the program cannot have it.
uint64_t vdso_adopt(uint64_t address);
