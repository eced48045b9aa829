// Rust's build tool.
#pragma once

#include "workflow/target.h"

struct cargo_request {
	const char *kind,
		*name; // bin, example, bench or test; both NULL for the package's only binary
	const char *package, *features; // or NULL
	bool is_traced;			// with XRay sleds, in a target folder of its own
};

// Builds with optimization, symbols and line tables. Cargo's own output goes to standard error.
struct error *cargo_build(const struct cargo_request *request, struct target *out);
