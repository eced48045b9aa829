// A program that a build tool has made, and how that tool would run it.
#pragma once

#include "base/output.h"
#include "process/child.h"

// Start with a zeroed one.
struct target {
	struct string_list command, variables;
	char *folder;		  // or NULL for the current one
	struct output *kept_file; // in memory, which the command names through /proc; or NULL
};

// Borrows from the target, which must not change afterwards.
struct launch target_launch(struct target *target);
void target_release(struct target *target);

// Appends copies, up to the NULL that ends `words`.
void words_add(struct string_list *list, const char *const *words);
#define WORDS_ADD(list, ...) words_add(list, (const char *const[]){ __VA_ARGS__, NULL })
