// A shared library of tiny functions. They are exported, so even its own calls go through the PLT.
#include "tiny_library.h"

size_t list_length(const struct list *list)
{
	return list->length;
}

unsigned list_get(const struct list *list, size_t index)
{
	return list->items[index];
}

void list_set(struct list *list, size_t index, unsigned value)
{
	list->items[index] = value;
}

bool list_is_less(const struct list *list, size_t a, size_t b)
{
	return list_get(list, a) < list_get(list, b);
}

void list_swap(struct list *list, size_t a, size_t b)
{
	unsigned first = list_get(list, a);
	list_set(list, a, list_get(list, b));
	list_set(list, b, first);
}

void list_sift_down(struct list *list, size_t parent, size_t end)
{
	for (size_t child; (child = 2 * parent + 1) < end; parent = child) {
		child += child + 1 < end && list_is_less(list, child, child + 1);
		if (!list_is_less(list, parent, child))
			return;
		list_swap(list, parent, child);
	}
}

void list_sort(struct list *list)
{
	for (size_t i = list_length(list) / 2; i--;)
		list_sift_down(list, i, list_length(list));
	for (size_t end = list_length(list); end-- > 1;) {
		list_swap(list, 0, end);
		list_sift_down(list, 0, end);
	}
}
