#include "libc.h"

#include <sys/auxv.h>

#include "symbols.h"

#pragma weak _r_debug

const struct link_map *libc_first_object(void)
{
	return &_r_debug ? _r_debug.r_map : NULL;
}

const struct link_map *libc_own_object(void)
{
	const struct link_map *object = libc_first_object();
	while (object && object->l_ld != _DYNAMIC)
		object = object->l_next;
	return object;
}

// No program or sanitizer defines both of these symbols.
bool is_libc(const struct link_map *object)
{
	return symbol_find(object, "gnu_get_libc_release") && symbol_find(object, "_IO_list_all");
}

void *libc_find(const char *name)
{
	const struct link_map *object = libc_first_object();
	while (object && !is_libc(object))
		object = object->l_next;
	void *address = symbol_address(object, name);
	for (object = libc_first_object(); object && !address; object = object->l_next)
		if (object->l_addr == _r_debug.r_ldbase)
			address = symbol_address(object, name);
	return address;
}

uint64_t libc_auxiliary_value(uint64_t type)
{
	__typeof__(getauxval) *get = LIBC(getauxval);
	return get ? get(type) : 0;
}
