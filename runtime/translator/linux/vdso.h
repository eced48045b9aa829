// The library that the kernel maps into every process.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// Takes the kernel's address of it. Returns the one for the program, or 0 if that gets none.
uint64_t vdso_start(uint64_t address, bool is_wanted);
// The code in it that a signal handler returns to if it has no restorer, or 0 if there is none. It
// takes the lock.
uint64_t vdso_restorer(void);
