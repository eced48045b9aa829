// Symbolizes a recording again, with binaries that were found later.
#pragma once

#include "elf/binary.h"
#include "recording/recording.h"

// Makes the module stand for this binary. If the module's locations were file offsets, they are
// converted to the file's virtual addresses.
void module_adopt_binary(struct recording *rec, uint32_t id, const struct binary *binary);

// Looks up the locations of each module that has an entry in `binaries`, and frees those. A module
// keeps its names if they say more than the new ones. Function and frame ids change, so no writer
// may have seen the recording. Returns how many modules gained symbols or lines.
size_t resymbolize_modules(struct recording *rec, struct binary **binaries);
