#include "base/sort.h"

enum { DIGIT_BITS = 10, DIGITS = 1 << DIGIT_BITS };

static void sort_by_digit(const struct keyed *from, struct keyed *to, size_t count, int shift)
{
	size_t places[DIGITS + 1] = { 0 };
	for (size_t i = 0; i < count; i++)
		places[(from[i].key >> shift) % DIGITS + 1]++;
	for (size_t digit = 1; digit < DIGITS; digit++)
		places[digit] += places[digit - 1];
	for (size_t i = 0; i < count; i++)
		to[places[(from[i].key >> shift) % DIGITS]++] = from[i];
}

// A radix sort, which skips the bits that all keys share. It leaves the result in `spare`.
static void sort_into(struct keyed *items, struct keyed *spare, size_t count)
{
	uint64_t varying = 0;
	for (size_t i = 0; i < count; i++)
		varying |= items[i].key ^ items[0].key;
	struct keyed *from = items, *to = spare;
	while (varying) {
		int shift = __builtin_ctzll(varying);
		sort_by_digit(from, to, count, shift);
		varying &= ~((uint64_t)(DIGITS - 1) << shift);
		to = from;
		from = from == items ? spare : items;
	}
	if (from != spare)
		memcpy(spare, items, count * sizeof(*items));
}

static size_t end_of_run(const struct keyed_list *list, size_t start)
{
	size_t end = start + 1;
	while (end < list->count && list->items[end - 1].key <= list->items[end].key)
		end++;
	return MIN(end, list->count);
}

// There is room for `rest` after the first `head` items.
static void merge(struct keyed *items, size_t head, const struct keyed *rest, size_t tail)
{
	for (size_t end = head + tail; tail;)
		items[--end] = head && items[head - 1].key > rest[tail - 1].key ? items[--head]
										: rest[--tail];
}

void keyed_sort(struct keyed_list *list)
{
	enum { FEW_RUNS = 12 };
	size_t ends[FEW_RUNS] = { end_of_run(list, 0) }, runs = 1;
	for (; runs < FEW_RUNS && ends[runs - 1] < list->count; runs++)
		ends[runs] = end_of_run(list, ends[runs - 1]);
	size_t tail = list->count - ends[0];
	if (!tail)
		return;
	AUTO_FREE struct keyed *spare = must_alloc(tail * sizeof(*spare));
	if (ends[runs - 1] < list->count) {
		sort_into(list->items + ends[0], spare, tail);
		merge(list->items, ends[0], spare, tail);
		return;
	}
	for (size_t i = 1; i < runs; i++) {
		size_t length = ends[i] - ends[i - 1];
		memcpy(spare, list->items + ends[i - 1], length * sizeof(*spare));
		merge(list->items, ends[i - 1], spare, length);
	}
}
