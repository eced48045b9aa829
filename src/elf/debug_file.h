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

// These add the paths at which a further file with debug information of `binary` may be. The caller
// must check that what it finds there is of the right build. `holder` is the file that names it.
void debug_paths_by_build_id(const struct binary *binary, const char *id,
			     struct string_list *paths);
void debug_paths_by_name(const struct binary *binary, const struct binary *holder, const char *name,
			 struct string_list *paths);
