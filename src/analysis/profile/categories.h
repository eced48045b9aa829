// What kind of code a function is, judged by its name, source path and module.
#pragma once

#include "recording/recording.h"

enum category {
	CATEGORY_UNNAMED,
	CATEGORY_OWN,
	CATEGORY_STANDARD_LIBRARY,
	CATEGORY_MEMORY,
	CATEGORY_LEAN_INTERPRETER,
	CATEGORY_LEAN_KERNEL,
	CATEGORY_LEAN_ELABORATOR,
	CATEGORY_LEAN_RUNTIME,
	CATEGORY_SYSTEM,
	CATEGORY_COUNT,
};

extern const char *const category_names[CATEGORY_COUNT];

// An enum category for each function, owned by the caller.
uint8_t *categorize_functions(const struct recording *rec);

// The category of a call. The helpers of an allocator count as allocation, and the library and
// runtime functions that Lean's kernel calls count as the kernel. Nameless code counts as the Lean
// kernel or interpreter if one of those called it.
enum category category_below(enum category caller, enum category callee);

// The category of the innermost call of each stack, owned by the caller.
uint8_t *categorize_stacks(const struct recording *rec);
// Whether the function is one through which the C library or the unwinder allocates. In a static
// program, only their names tell them from the program's own.
bool is_of_c_library(const struct recording *rec, const struct function *function);
