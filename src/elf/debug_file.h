// Finds the symbols that were stripped from a binary. Results are borrowed from `binary`, or NULL.
#pragma once

#include "elf/binary.h"

// The separate debug file, by build id or debug link, if it matches.
struct binary *binary_debug_file(struct binary *binary);
// Asks debuginfod for the debug file if the binary needs one. That may take long, so do not call it
// while the measured program runs.
void binary_fetch_debug_file(struct binary *binary);
// The symbol table that is packed into .gnu_debugdata.
struct binary *binary_mini_debug_info(struct binary *binary);
