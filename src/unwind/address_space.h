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
};

// The kernel reports no unmapping, so a new mapping replaces whatever it overlaps.
void address_space_map(struct address_space *space, uint64_t start, uint64_t end,
		       uint64_t file_offset, struct code_file *file);
void address_space_copy(struct address_space *to, const struct address_space *from);
void address_space_clear(struct address_space *space);

// The context is a struct address_space.
code_finder address_space_find;

bool address_space_has_leak_checker(struct address_space *space);
