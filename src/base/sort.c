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

void keyed_sort(struct keyed_list *list)
{
	struct keyed *items = list->items;
	size_t head = 1;
	while (head < list->count && items[head - 1].key <= items[head].key)
		head++;
	if (head >= list->count)
		return;
	size_t tail = list->count - head;
	AUTO_FREE struct keyed *rest = must_zalloc(tail, sizeof(*rest));
	sort_into(items + head, rest, tail);
	for (size_t end = list->count; tail;)
		items[--end] = head && items[head - 1].key > rest[tail - 1].key ? items[--head]
										: rest[--tail];
}
