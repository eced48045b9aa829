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
	// The symbol leads to the wrapper once it is redirected, and then `next` is known.
	if (next != wrapper->function)
		wrapper->next = next;
	return wrapper->next;
}
