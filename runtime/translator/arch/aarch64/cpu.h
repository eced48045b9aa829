// The CPU that the program sees, and the real one.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// Of the real one, whatever the program is told.
bool cpu_has_vectors(void); // SVE
bool cpu_authenticates(void);
bool cpu_has_hinted_branches(void);  // bc.cond
bool cpu_has_hidden_streaming(void); // SME
bool cpu_has_hidden_branches(void);  // those that compare two registers

// Whether the program reads this value from a system register, in place of the real one. The name
// is bits 19 to 5 of an mrs.
bool cpu_fixes_register(uint32_t name, uint64_t *value);
