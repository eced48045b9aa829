#include "base/array.h"

// A large array that keeps growing leaps to a size for which the C library maps pages of its own.
// From then on it grows without being copied. Pages that it does not use cost nothing.
enum { LARGE_SIZE = 4 << 20, MAPPED_SIZE = 32 << 20 };

void *array_grow(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
	size_t doubled = *capacity ? *capacity * 2 : 8;
	*capacity = MAX(wanted, doubled);
	if (items && *capacity >= LARGE_SIZE / item_size)
		*capacity = MAX(*capacity, MAPPED_SIZE / item_size + 1);
	return must_realloc(items, *capacity, item_size);
}

bool string_list_has(const struct string_list *list, const char *text)
{
	array_for_each (known, list)
		if (strcmp(*known, text) == 0)
			return true;
	return false;
}

void string_list_add_once(struct string_list *list, char *text)
{
	if (string_list_has(list, text))
		free(text);
	else
		array_push(list, text);
}

void string_list_release(struct string_list *list)
{
	array_for_each (text, list)
		free(*text);
	free(list->items);
	*list = (struct string_list){ 0 };
}
