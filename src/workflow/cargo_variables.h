// The variables that Cargo gives the programs that it runs.
#pragma once

#include <jansson.h>

#include "workflow/target.h"

// Adds those of the [env] of its configuration, or none if Cargo cannot tell them.
void cargo_add_variables(struct target *target);
// Adds those that describe the package with this manifest. `metadata` is from `cargo metadata`.
void cargo_add_package_variables(struct target *target, const json_t *metadata,
				 const char *manifest);
// `scripts` is an array of the messages "build-script-executed". Adds what this package's has set.
void cargo_add_script_variables(struct target *target, const json_t *scripts,
				const char *package_id);
// Adds LD_LIBRARY_PATH for the program of an artifact's message. `standard` is the folder of the
// standard library, or "".
void cargo_add_library_path(struct target *target, const json_t *scripts, const json_t *artifact,
			    const char *standard);
