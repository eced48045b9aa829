#include "sanitizers.h"

#include "common/system.h"
#include "libc.h"
#include "symbols.h"
#include "wire/tracer.h"

EXPORTED const char *__asan_default_options(void); // NOLINT: the sanitizer's name

// sear also puts these options into ASAN_OPTIONS, for programs that define this function
// themselves. That alone is not enough, since many test scripts replace the variable.
const char *__asan_default_options(void) // NOLINT
{
	return TRACE_ASAN_OPTIONS;
}

bool sanitizer_owns_heap(void)
{
	return symbol_holder(libc_first_object(), TRACE_SANITIZER_SYMBOL);
}
