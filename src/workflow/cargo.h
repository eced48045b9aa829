// Rust's build tool.
#pragma once

#include "workflow/target.h"

struct cargo_request {
	// bin, example, bench or test; or lib, for its unit tests, which has no name. Both are NULL
	// for the package's only binary.
	const char *kind, *name;
	const char *package, *features, *profile; // or NULL
	bool is_traced;				  // with XRay sleds, in a target folder of its own
};

// Builds with optimization, symbols and line tables. Cargo's own output goes to standard error.
struct error *cargo_build(const struct cargo_request *request, struct target *out);
