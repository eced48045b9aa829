// The variables that Cargo gives the programs that it runs.
#pragma once

#include <jansson.h>

#include "workflow/target.h"

// Adds those of the [env] of its configuration, or none if Cargo cannot tell them.
void cargo_add_variables(struct target *target);
// Adds those that describe the package with this manifest. `metadata` is from `cargo metadata`.
void cargo_add_package_variables(struct target *target, const json_t *metadata,
				 const char *manifest);
