// The variables that bring the runtime into a program.
#pragma once

#include "base/text.h"
#include "process/child.h"

struct preload {
	struct string_list variables; // the launch's own and ours; they end with NULL
	int runtime_fd;		      // open if the loader must find the runtime through it, or -1
	bool suits_i386;	      // a 32-bit x86 loader finds an empty library
};

// Release *out even if this fails.
struct error *preload_prepare(const struct launch *launch, bool traces_heap, int memory_fd,
			      struct preload *out);
void preload_release(struct preload *preload);
