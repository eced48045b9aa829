// Finds where in its file a thread of Lean is working.
//
// Nearly every function of the elaborator is passed a context, which starts with the file's name
// and text, and has one field that is the syntax at hand. A task gets the context of whoever made
// it, so this also holds for proofs and kernel checks on other threads. Contexts are known by that
// shape, and not by offsets.
#pragma once

#include "interpreters/interpreter.h"

// Which code of the library was compiled from Lean, as opposed to C++.
struct lean_code {
	uint64_t start, size;
	uint8_t *is_exported; // a bit for each stretch of code
};

void lean_code_read(const struct binary *binary, struct lean_code *out);

struct lean_context {
	uint64_t address;
	uint64_t file_name, source; // the addresses of these strings
	uint32_t source_size, position;
};

enum { MAX_LEAN_CONTEXTS = 12 };

struct lean_contexts {
	size_t count;
	struct lean_context items[MAX_LEAN_CONTEXTS];
};

// Reads the innermost contexts that words of the stack point to. A word may be left over from a
// call that has returned, so only lean_context_depth() says which are in use.
void lean_contexts_find(const struct lean_code *code, uint64_t bias,
			const struct probed_thread *thread, struct lean_contexts *out);
// The innermost frame that has the context in a register, or SIZE_MAX. Unlike a word of the stack,
// such a register was set by a function that is still running.
size_t lean_context_depth(const struct lean_context *context, const struct walk *walk);
