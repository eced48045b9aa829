// The file into which dwz has moved the debug information that several binaries have in common.
#pragma once

#include "elf/binary.h"

// The path that `holder` gives for its supplementary file, or NULL if it needs none.
const char *binary_supplement_path(const struct binary *holder);

// Finds that file for `binary`, whose DWARF is in `holder`. It may ask debuginfod. The caller owns
// the result, which is NULL if no file of the right build was found.
struct binary *binary_open_supplement(const struct binary *binary, const struct binary *holder);
