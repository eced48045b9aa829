// A Clang, and the plugin that was built for it.
#pragma once

#include "base/error.h"
#include "process/child.h"

struct clang {
	char *path, *plugin;
};

// The one that $SEAR_CLANG names, or else the newest. Release *out even if the call fails.
struct error *clang_find(struct clang *out);
void clang_release(struct clang *clang);
