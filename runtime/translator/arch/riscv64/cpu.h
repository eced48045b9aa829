// The CPU that the program sees, and the real one.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// Of the real one, whatever the program is told.
bool cpu_has_vectors(void);
// Another kind, whose registers the translator cannot save.
bool cpu_has_hidden_vectors(void);

enum { PROBE_CALL = 258 }; // riscv_hwprobe
// Makes that call for the program.
long cpu_probe(const uint64_t arguments[6]);
