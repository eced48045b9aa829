// A library with hooks for -finstrument-functions, which prints how often they were called.
#include <stdio.h>

static long calls;

void __cyg_profile_func_enter(void *function, void *call_site) // NOLINT: the compiler's name
{
	(void)function, (void)call_site;
	__atomic_fetch_add(&calls, 1, __ATOMIC_RELAXED);
}

void __cyg_profile_func_exit(void *function, void *call_site) // NOLINT
{
	(void)function, (void)call_site;
	__atomic_fetch_add(&calls, 1, __ATOMIC_RELAXED);
}

__attribute__((destructor)) static void print_calls(void)
{
	printf("%ld\n", calls);
}
