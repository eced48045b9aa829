// The variables that Cargo gives the programs that it runs, from the [env] of its configuration.
#pragma once

#include "workflow/target.h"

// It adds none if Cargo cannot tell them.
void cargo_add_variables(struct target *target);
