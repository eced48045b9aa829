#include "recording/live_list.h"

enum { WORD_BITS = 64 };

// GCC's own is a call, unless the build may assume an instruction for it.
static inline uint64_t count_bits(uint64_t bits)
{
	bits -= bits >> 1 & 0x5555555555555555;
	bits = (bits & 0x3333333333333333) + (bits >> 2 & 0x3333333333333333);
	return ((bits + (bits >> 4)) & 0x0f0f0f0f0f0f0f0f) * 0x0101010101010101 >> 56;
}

// Counting from 1, node n of the tree has the sum of the `n & -n` words that end with the n-th.
static void add_word(struct live_list *list, uint64_t bits)
{
	size_t node = list->words.count + 1;
	uint64_t sum = count_bits(bits);
	for (size_t step = 1; !(node & step); step *= 2)
		sum += list->words.items[node - step - 1].sum;
	array_push(&list->words, (struct live_word){ bits, sum });
}

uint64_t live_list_add(struct live_list *list)
{
	if (list->slot_count / WORD_BITS > list->words.count) {
		add_word(list, list->newest_bits);
		list->newest_bits = 0;
	}
	list->newest_bits |= UINT64_C(1) << list->slot_count % WORD_BITS;
	list->count++;
	return list->slot_count++;
}

void live_list_remove(struct live_list *list, uint64_t slot)
{
	size_t word = slot / WORD_BITS;
	uint64_t bit = UINT64_C(1) << slot % WORD_BITS;
	list->count--;
	if (word == list->words.count) {
		list->newest_bits &= ~bit;
		list->slot_count -= slot + 1 == list->slot_count;
		return;
	}
	struct live_word *words = list->words.items;
	words[word].bits &= ~bit;
	for (size_t node = word + 1, last = list->words.count; node <= last; node += node & -node)
		words[node - 1].sum--;
}

bool live_list_has(const struct live_list *list, uint64_t slot)
{
	size_t word = slot / WORD_BITS;
	uint64_t bits =
		word == list->words.count ? list->newest_bits : list->words.items[word].bits;
	return bits >> slot % WORD_BITS & 1;
}

uint64_t live_list_index(const struct live_list *list, uint64_t slot)
{
	size_t word = slot / WORD_BITS;
	if (word == list->words.count)
		return list->count - count_bits(list->newest_bits >> slot % WORD_BITS);
	uint64_t earlier = (UINT64_C(1) << slot % WORD_BITS) - 1;
	uint64_t index = count_bits(list->words.items[word].bits & earlier);
	for (size_t node = word; node; node &= node - 1)
		index += list->words.items[node - 1].sum;
	return index;
}

// The position of the set bit that has `later` set bits above it.
static uint64_t find_bit(uint64_t bits, uint64_t later)
{
	uint64_t position = 0;
	for (unsigned width = WORD_BITS / 2; later; width /= 2) {
		uint64_t high = count_bits(bits >> width);
		if (later < high) {
			bits >>= width;
			position += width;
		} else {
			bits &= (UINT64_C(1) << width) - 1;
			later -= high;
		}
	}
	return position + WORD_BITS - 1 - __builtin_clzll(bits);
}

uint64_t live_list_slot(const struct live_list *list, uint64_t index)
{
	size_t word_count = list->words.count;
	if (list->count - index <= count_bits(list->newest_bits))
		return word_count * WORD_BITS +
		       find_bit(list->newest_bits, list->count - index - 1);
	const struct live_word *words = list->words.items;
	size_t word = 0;
	for (size_t step = (size_t)1 << (WORD_BITS - 1 - __builtin_clzll(word_count)); step;
	     step /= 2)
		if (word + step <= word_count && words[word + step - 1].sum <= index) {
			word += step;
			index -= words[word - 1].sum;
		}
	uint64_t bits = words[word].bits;
	return word * WORD_BITS + find_bit(bits, count_bits(bits) - index - 1);
}

void live_list_compact(struct live_list *list)
{
	list->words.count = 0;
	while (list->words.count < list->count / WORD_BITS)
		add_word(list, UINT64_MAX);
	list->newest_bits = (UINT64_C(1) << list->count % WORD_BITS) - 1;
	list->slot_count = list->count;
}

void live_list_release(struct live_list *list)
{
	free(list->words.items);
}
