// The tracer's hook on the loader's empty function, which is built here with the flags under test.
#include <stdio.h>
#include <sys/auxv.h>

#include "../../../runtime/tracer/libc.h"
#include "../../../runtime/tracer/patch.h"

static volatile int calls;

__attribute__((noipa)) static void empty(void)
{
	__asm__ volatile("");
}

uint64_t libc_auxiliary_value(uint64_t type)
{
	return getauxval(type);
}

static void hook(void)
{
	calls++;
}

int main(void)
{
	void (*volatile function)(void) = empty;
	if (!patch_empty_function((uint8_t *)empty, hook) ||
	    patch_empty_function((uint8_t *)hook, hook))
		return 1;
	empty();
	function();
	printf("%d\n", calls);
	return 0;
}
