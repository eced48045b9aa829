// The executable mappings of one process.
#pragma once

#include "unwind/code_files.h"
#include "unwind/walk.h"

struct mapping {
	struct code_region region; // its fields other than the bounds are set on first use
	uint64_t file_offset;
	struct code_file *file;
};

struct address_space {
	struct code_files *files;
	struct code_file *program;	// the first file mapped
	ARRAY(struct mapping) mappings; // sorted, and none overlap
	// Loaders that want huge pages copy a file's code to new memory at the same address. Such
	// memory is compared with the files that were there before, if the process can be read.
	pid_t pid; // or 0
	ARRAY(struct mapping) earlier;
};

// The kernel reports no unmapping, so a new mapping replaces whatever it overlaps.
void address_space_map(struct address_space *space, uint64_t start, uint64_t end,
		       uint64_t file_offset, struct code_file *file);
// Adds to `earlier`.
void address_space_remember(struct address_space *space, struct mapping mapping);
void address_space_copy(struct address_space *to, const struct address_space *from);
void address_space_clear(struct address_space *space);

// The context is a struct address_space.
code_finder address_space_find;

bool address_space_has_leak_checker(struct address_space *space);
