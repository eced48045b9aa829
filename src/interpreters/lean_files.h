// The files that Lean processes are checking, as read from their own memory.
#pragma once

#include "demangle/lean_parts.h"
#include "interpreters/lean_contexts.h"
#include "interpreters/lean_outline.h"

struct lean_file {
	char *path;
	struct lean_outline outline;
	struct map line_by_name; // of the names in the outline that are declared
};

// A zeroed one is empty.
struct lean_files {
	struct intern_table keys; // an id is an index into `list`
	ARRAY(struct lean_file *) list;
	struct map latest; // the id of each process's latest file, by row
};

// The file that the context is of, or NULL if it cannot be read. It lasts until the release.
struct lean_file *lean_file_of(struct lean_files *files, const struct interpreted_process *process,
			       const struct lean_context *context);
// The latest result of that for the process, or NULL.
struct lean_file *lean_latest_file(const struct lean_files *files,
				   const struct interpreted_process *process);
// Without the parts that `private` adds at its start, up to a 0. It shares those of `name`.
struct lean_part_list lean_name_as_written(struct lean_part_list name);
// The line of the declaration that the compiler made this function from, or 0.
uint32_t lean_file_find_function(struct lean_file *file, const struct lean_part_list *name);
void lean_files_release(struct lean_files *files);
