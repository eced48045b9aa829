// Growable arrays. A zeroed one is empty; growing moves the items.
#pragma once

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/memory.h"

#define ARRAY(type)                     \
	struct {                        \
		type *items;            \
		size_t count, capacity; \
	}

// `items` comes first, so the cleanup for pointers serves arrays too.
#define AUTO_ARRAY AUTO_FREE

NEVER_NULL void *array_grow(void *items, size_t *capacity, size_t wanted, size_t item_size);

#define array_reserve(array, wanted)                                                              \
	do {                                                                                      \
		if ((wanted) > (array)->capacity || !(array)->items)                              \
			(array)->items = array_grow((array)->items, &(array)->capacity, (wanted), \
						    sizeof(__typeof__(*(array)->items)));         \
	} while (0)

// Appends a value and yields its index. The value may be read from the same array.
#define array_push(array, ...)                                     \
	({                                                         \
		__typeof__(*(array)->items) pushed_ = __VA_ARGS__; \
		array_reserve(array, (array)->count + 1);          \
		(array)->items[(array)->count] = pushed_;          \
		(array)->count++;                                  \
	})

// Adds zeroed items until there are `wanted`.
#define array_extend(array, wanted)                                                               \
	do {                                                                                      \
		size_t wanted_ = (wanted);                                                        \
		array_reserve(array, wanted_);                                                    \
		if (wanted_ > (array)->count) {                                                   \
			memset((array)->items + (array)->count, 0,                                \
			       (wanted_ - (array)->count) * sizeof(__typeof__(*(array)->items))); \
			(array)->count = wanted_;                                                 \
		}                                                                                 \
	} while (0)

#define array_sort(array, compare)                                                                 \
	do {                                                                                       \
		if ((array)->count > 1)                                                            \
			qsort((array)->items, (array)->count, sizeof(__typeof__(*(array)->items)), \
			      compare);                                                            \
	} while (0)

// NOLINTBEGIN(bugprone-macro-parentheses): `item` is a declarator
#define array_for_each(item, array)                                                             \
	for (__auto_type item = (array)->items; item && item < (array)->items + (array)->count; \
	     item++)
// NOLINTEND(bugprone-macro-parentheses)

// Binary search. `condition`, an expression of the variable `index`, must hold for the first few of
// `count` indices and for no later one. Yields how many those are.
// NOLINTBEGIN(bugprone-macro-parentheses): `index` is a declarator
#define count_while(index, count, condition)                      \
	({                                                        \
		size_t low_ = 0;                                  \
		for (size_t high_ = (count); low_ < high_;) {     \
			size_t index = low_ + (high_ - low_) / 2; \
			if (condition)                            \
				low_ = index + 1;                 \
			else                                      \
				high_ = index;                    \
		}                                                 \
		low_;                                             \
	})
// NOLINTEND(bugprone-macro-parentheses)

// Strings that the list owns.
struct string_list {
	char **items;
	size_t count, capacity;
};

bool string_list_has(const struct string_list *list, const char *text);
// Adds the string, or frees it if the list has an equal one.
void string_list_add_once(struct string_list *list, char *text);
void string_list_release(struct string_list *list);
