// Finds the declaration that Lean's kernel is checking, in a thread that has no context to tell.
//
// A lemma that Lean makes on demand, such as `f.eq_1`, is checked on a task that knows no position.
// But the function through which Lean enters its kernel keeps the `Declaration` in its frame.
#pragma once

#include "demangle/lean_parts.h"
#include "interpreters/interpreter.h"

enum { LEAN_KERNEL_ENTRIES = 2, MAX_LEAN_CHECKS = 4 };

// The functions that enter the kernel. One that the library lacks has the size 0.
struct lean_kernel {
	GElf_Sym entries[LEAN_KERNEL_ENTRIES];
};

void lean_kernel_read(const struct binary *binary, struct lean_kernel *out);

struct lean_check {
	uint64_t slot; // the address of the word of the stack that points to the declaration
	uint64_t name, name_hash;
};

struct lean_checks {
	size_t count;
	struct lean_check items[MAX_LEAN_CHECKS];
};

// Reads the declarations that the stack points to near a return address of such a function. Either
// word may be left over from a call that has returned.
void lean_checks_find(const struct lean_kernel *kernel, uint64_t bias,
		      const struct probed_thread *thread, struct lean_checks *out);
// Reads the name of the one that a running frame holds. False if there is none, or several.
bool lean_checks_name(const struct lean_kernel *kernel, const struct interpreted_process *process,
		      const struct walk *walk, const struct lean_checks *checks,
		      struct lean_parts *out);
