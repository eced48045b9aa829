#include "base/array.h"

void *array_grow(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
	size_t doubled = *capacity ? *capacity * 2 : 8;
	*capacity = MAX(wanted, doubled);
	return must_realloc(items, *capacity, item_size);
}

void string_list_release(struct string_list *list)
{
	array_for_each (text, list)
		free(*text);
	free(list->items);
	*list = (struct string_list){ 0 };
}
