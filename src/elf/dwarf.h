#pragma once

#include "elf/binary.h"

// The file that holds a DWARF section such as "info" or "frame" for `binary`: itself, its debug
// file, or NULL.
struct binary *binary_with_dwarf_section(struct binary *binary, const char *name);

// The DWARF in this very file, borrowed from it, or NULL.
Dwarf *binary_dwarf(struct binary *binary);
