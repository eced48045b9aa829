#pragma once

#include <dlfcn.h>

// The function that one of ours stands in for.
#define NEXT(name)                                       \
	({                                               \
		static void *next_;                      \
		if (!next_)                              \
			next_ = dlsym(RTLD_NEXT, #name); \
		(__typeof__(name) *)next_;               \
	})
