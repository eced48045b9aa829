// Puts the functions that Lean's interpreter runs in place of its own frames.
//
// Each frame of `interpreter::eval_body` runs one function. Its argument points into the function's
// declaration, at the field that holds the body, and stays in use, as a tail call starts over from
// it. Its caller holds the declaration itself. Where the compiler put the two is learned from the
// samples.
#pragma once

#include "interpreters/lean_files.h"

struct lean_calls;

// Starts to look for the interpreter's code in the background.
struct lean_calls *lean_calls_new(const struct binary *binary, struct interpreted_modules *modules);
// `file` is what the process is checking, or NULL. The walk's registers no longer fit it
// afterwards.
void lean_calls_rewrite(struct lean_calls *calls, const struct interpreted_process *process,
			const struct interpreted_sample *sample, struct lean_file *file);
// Why no interpreted function has a name, or NULL if nothing speaks against that.
const char *lean_calls_obstacle(struct lean_calls *calls);
// Finds the lines of imported functions, and frees `calls`.
void lean_calls_finish(struct lean_calls *calls);
