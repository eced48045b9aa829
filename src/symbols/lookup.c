#include "symbols/lookup.h"

struct lookup_range lookups_within(const struct lookups *lookups, uint64_t start, uint64_t size)
{
	if (!lookups->count)
		return (struct lookup_range){ 0 };
	struct lookup *first = lookups->items;
	struct lookup *end = first + lookups->count;
	for (size_t left = lookups->count; left > 1; left -= left / 2)
		first += first[left / 2 - 1].address < start ? left / 2 : 0;
	first += first->address < start;
	struct lookup *last = first;
	while (last < end && last->address - start < size)
		last++;
	return (struct lookup_range){ first, last - first };
}

const struct scope *lookups_outermost_scope(const struct lookups *lookups, uint32_t id)
{
	while (id && lookups->scopes.items[id].parent)
		id = lookups->scopes.items[id].parent;
	return id ? &lookups->scopes.items[id] : NULL;
}

const char *lookups_keep(struct lookups *lookups, char *text)
{
	uint32_t id = intern_text(&lookups->made_strings, text);
	free(text);
	return intern_get(&lookups->made_strings, id).bytes;
}

void lookups_release(struct lookups *lookups)
{
	free(lookups->items);
	free(lookups->scopes.items);
	free(lookups->aliases.items);
	intern_release(&lookups->made_strings);
	string_list_release(&lookups->notes);
	*lookups = (struct lookups){ 0 };
}
