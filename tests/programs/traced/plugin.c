// A library whose constructor, like its one export, calls NAME once.
#include "traced.h"

#ifndef NAME
#define NAME inner
#endif

static __attribute__((noinline)) void NAME(void)
{
	STAY();
}

__attribute__((constructor)) static void on_load(void)
{
	NAME();
	STAY();
}

void plugin_run(void)
{
	NAME();
	STAY();
}
