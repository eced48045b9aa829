// A library that allocates by itself, with new, and through a dependency. With -DDEPENDENCY, that
// dependency.
#include <dlfcn.h>
#include <stdlib.h>

#include "traced.h"

extern "C" {
void *make_below(void);

#ifdef DEPENDENCY
CALLED void *make_below(void)
{
	void *block = calloc(30, 10);
	STAY();
	return block;
}
#else
static void *volatile kept;
static void (*volatile release)(void *) = free;

__attribute__((constructor)) static void on_load(void)
{
	kept = malloc(7);
}

CALLED void drop(void *block)
{
	release(block);
}

// Leaks 1000 bytes here, 20 with new and 300 in the dependency, and releases three more blocks.
CALLED void make(void)
{
	kept = malloc(1000);
	kept = new char[20];
	kept = make_below();
	char *volatile passing = new char[50000];
	delete[] passing;
	drop(realloc(make_below(), 60000));
}
#endif
}
