// Symbolization: gives the addresses of a recording their functions and source lines.
#pragma once

#include "elf/binary.h"
#include "recording/recording.h"
#include "symbols/jit_symbols.h"

// Gives function, inline chain and line to every location that has none yet. What cannot be
// symbolized keeps its address, with a note in the recording.
//
// `binaries` has an entry for each module, and this takes and frees those that it uses. If it is
// NULL, files are opened by their recorded paths, and used only if they are still the same.
void symbolize_locations(struct recording *rec, struct binary **binaries);
// A collector's last step: does the same, and also records the digests of the source files. It
// frees all `binaries`, but not their array. `jit` is NULL, or has an entry for each module that
// names code without a file.
void symbolize_collected_code(struct recording *rec, struct binary **binaries,
			      const struct jit_symbols *jit);

// Opens a module's binary by its recorded path, unless that is another build by now.
struct error *module_reopen(const struct recording *rec, const struct module *module,
			    struct binary **out);
