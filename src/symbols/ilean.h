// Reads where declarations are from an .ilean file, the JSON index that Lean writes for each
// module.
#pragma once

#include <stdbool.h>

#include "base/buffer.h"
#include "base/intern.h"

// As in the Language Server Protocol: both count from 0, and a column counts UTF-16 units.
struct ilean_position {
	uint32_t line, column;
};

struct ilean_declaration {
	const char *name; // as Lean prints it; not followed by a NUL
	size_t name_size;
	struct ilean_position start, end, name_start, name_end;
};

// A zeroed one is empty, and one can be used for file after file.
struct ilean {
	ARRAY(struct ilean_declaration) declarations;
	struct buffer bytes; // the start of the file
	struct intern_table unescaped_names;
};

// Replaces `declarations`. Returns false, and leaves none, unless the whole list is well
// formed. Its numbers may still be wrong, so check them against the source.
bool ilean_read(const char *path, struct ilean *ilean);
void ilean_release(struct ilean *ilean);
