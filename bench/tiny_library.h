#pragma once

#include <stdbool.h>
#include <stddef.h>

struct list {
	unsigned *items;
	size_t length;
};

size_t list_length(const struct list *list);
unsigned list_get(const struct list *list, size_t index);
void list_set(struct list *list, size_t index, unsigned value);
bool list_is_less(const struct list *list, size_t a, size_t b);
void list_swap(struct list *list, size_t a, size_t b);
void list_sift_down(struct list *list, size_t parent, size_t end);
void list_sort(struct list *list);
