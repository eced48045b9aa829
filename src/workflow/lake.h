// Lean's build tool.
#pragma once

#include "workflow/target.h"

// The nearest folder at or above `start` with a Lake configuration, owned by the caller.
struct error *lake_find_workspace(const char *start, char **out);

// Builds an executable target, or what a Lean file imports. The target then runs that executable,
// or `lean` on that file, in Lake's environment. Lake's own output goes to standard error.
struct error *lake_build_executable(const char *workspace, const char *name, struct target *out);
struct error *lake_build_imports(const char *workspace, const char *file, struct target *out);

// Advice that lists the workspace's executables, owned by the caller.
char *lake_advise_targets(const char *workspace);
