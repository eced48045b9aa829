#include "symbols/toolchain_symbols.h"

#include "elf/toolchain_names.h"

static void offer(void *context, uint64_t start, uint64_t size, const char *symbol)
{
	struct lookups *lookups = context;
	if (!address_list_has_any(&lookups->addresses, start, size))
		return;
	lookups_cut(lookups, start);
	lookups_cut(lookups, start + size);
	struct lookup_range range = lookups_within(lookups, start, size);
	array_for_each (lookup, &range) {
		if (lookup->symbol)
			continue;
		lookup->symbol = lookups_keep(lookups, string_copy(symbol));
		lookup->start = start;
		lookup->size = size;
	}
}

void find_toolchain_symbols(struct binary *binary, struct lookups *lookups)
{
	bool any_nameless = false;
	array_for_each (lookup, lookups)
		any_nameless |= !lookup->symbol;
	if (any_nameless)
		toolchain_names_visit(binary, offer, lookups);
}
