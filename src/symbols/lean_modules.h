// Finds the .ilean files and sources of Lean modules, in Lake's packages and in toolchains.
#pragma once

#include "symbols/lean_definitions.h"

// Folders that hold .ilean files: a package's .lake/build/lib/lean, or a toolchain's lib/lean.
struct lean_folders {
	struct string_list paths;
	size_t last_used;
};

// Adds a folder, unless it is missing or known.
void lean_folders_add(struct lean_folders *folders, const char *path);
// Adds those that this binary may have been built from, judging by where it lies.
void lean_folders_add_for_binary(struct lean_folders *folders, const char *binary_path);
void lean_folders_release(struct lean_folders *folders);

// Looks for the definitions in one module, given with slashes, such as "Init/Data/List". False if
// no folder has that module.
bool lean_module_search(struct lean_folders *folders, const char *module,
			struct lean_definitions *definitions);
