#include "symbols/address_list.h"

void address_list_prepare(struct address_list *list)
{
	enum { ADDRESSES_PER_PART = 4, FEWEST_PARTS = 256 };
	keyed_sort(&list->sorted);
	const struct keyed *items = list->sorted.items;
	size_t count = list->sorted.count;
	uint64_t lowest = items[0].key, span = items[count - 1].key - lowest;
	int shift = 0;
	while (span >> shift > FEWEST_PARTS + count / ADDRESSES_PER_PART)
		shift++;
	array_extend(&list->parts, (span >> shift) + 2);
	uint32_t *parts = list->parts.items;
	for (size_t i = 0; i < count; i++)
		parts[((items[i].key - lowest) >> shift) + 1] = i + 1;
	for (size_t i = 1; i < list->parts.count; i++)
		parts[i] = MAX(parts[i], parts[i - 1]);
	list->lowest = lowest;
	list->shift = shift;
}

size_t address_list_position(const struct address_list *list, uint64_t address)
{
	if (address <= list->lowest)
		return 0;
	uint64_t part = (address - list->lowest) >> list->shift;
	if (part >= list->parts.count - 1)
		return list->sorted.count;
	size_t low = list->parts.items[part], high = list->parts.items[part + 1];
	while (low < high) {
		size_t middle = (low + high) / 2;
		bool is_lower = list->sorted.items[middle].key < address;
		low = is_lower ? middle + 1 : low;
		high = is_lower ? high : middle;
	}
	return low;
}

bool address_list_has_any(const struct address_list *list, uint64_t start, uint64_t size)
{
	size_t position = address_list_position(list, start);
	return position < list->sorted.count && list->sorted.items[position].key - start < size;
}

void address_list_release(struct address_list *list)
{
	free(list->sorted.items);
	free(list->parts.items);
}
