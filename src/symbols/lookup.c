#include "symbols/lookup.h"

static struct lookup *first_from(const struct lookups *lookups, uint64_t address)
{
	struct lookup *first = lookups->items;
	for (size_t left = lookups->count; left > 1; left -= left / 2)
		first += first[left / 2 - 1].address < address ? left / 2 : 0;
	return first + (first->address < address);
}

struct lookup_range lookups_within(const struct lookups *lookups, uint64_t start, uint64_t size)
{
	if (!lookups->count || !address_list_has_any(&lookups->addresses, start, size))
		return (struct lookup_range){ 0 };
	struct lookup *first = first_from(lookups, start);
	struct lookup *end = lookups->items + lookups->count;
	struct lookup *last = first;
	while (last < end && last->address - start < size)
		last++;
	return (struct lookup_range){ first, last - first };
}

size_t lookup_end(const struct lookups *lookups, const struct lookup *lookup)
{
	return lookup + 1 < lookups->items + lookups->count ? lookup[1].position
							    : lookups->addresses.sorted.count;
}

void lookups_cut(struct lookups *lookups, uint64_t address)
{
	const struct keyed_list *sorted = &lookups->addresses.sorted;
	size_t position = address_list_position(&lookups->addresses, address);
	if (!position || position == sorted->count)
		return;
	size_t next = first_from(lookups, address) - lookups->items;
	if (next < lookups->count && lookups->items[next].position == position)
		return;
	array_reserve(lookups, lookups->count + 1);
	struct lookup *added = &lookups->items[next];
	memmove(added, added - 1, (lookups->count++ - next + 1) * sizeof(*added));
	added->address = sorted->items[position].key;
	added->position = position;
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
	address_list_release(&lookups->addresses);
	free(lookups->scopes.items);
	free(lookups->aliases.items);
	intern_release(&lookups->made_strings);
	string_list_release(&lookups->notes);
	*lookups = (struct lookups){ 0 };
}
