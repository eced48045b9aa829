// Opens a binary's DWARF and unwind data with libdw.
#pragma once

#include "elf/binary.h"

// The file that holds a DWARF section such as "info" or "frame" for `binary`: itself, its debug
// file, or NULL.
struct binary *binary_with_dwarf_section(struct binary *binary, const char *name);

// The DWARF in this very file, borrowed from it, or NULL.
Dwarf *binary_dwarf(struct binary *binary);

// The plain bytes of such a section in this very file, borrowed from it; none if it is missing.
// Where several have that name, it leaves out the first `skipped`.
struct cursor binary_dwarf_section(struct binary *binary, const char *wanted, size_t skipped);

// Starts to decompress the binary's DWARF in the background, so that it is ready when the run ends.
void binary_expand_dwarf_ahead(struct binary *binary);

// The binary's .eh_frame, to be released with dwarf_cfi_end() before the binary, or NULL.
Dwarf_CFI *binary_open_eh_frame(struct binary *binary);
