#include "next.h"

#include <dlfcn.h>

#include "libc.h"
#include "symbols.h"

// The dlsym() of other C libraries, such as musl, has no side effects when it succeeds.
#pragma weak dlsym

void *wrapper_find_next(struct wrapper *wrapper)
{
	const struct link_map *own = libc_own_object();
	void *next = own ? symbol_address(symbol_holder(own->l_next, wrapper->name), wrapper->name)
			 : dlsym(RTLD_NEXT, wrapper->name);
	// Once the symbol is redirected, the lookup finds the wrapper itself. By then `next` has
	// been set.
	if (next != wrapper->function)
		wrapper->next = next;
	return wrapper->next;
}
