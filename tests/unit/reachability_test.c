#include <unistd.h>

#include "collect/trace/reachability.h"
#include "unit.h"

enum { WORD = sizeof(uint64_t), ARENA_WORDS = 1 << 15, ARENA_SIZE = ARENA_WORDS * WORD };

static uint64_t arena[ARENA_WORDS];

static void mark_plainly(const struct heap_blocks *blocks, bool *is_reached, uint64_t word)
{
	size_t after = count_while(i, blocks->count, blocks->items[i].address <= word);
	const struct heap_block *block = &blocks->items[after ? after - 1 : 0];
	if (word - block->address >= MAX(block->size, 1) || is_reached[after - 1])
		return;
	is_reached[after - 1] = true;
	for (uint64_t at = 0; at + WORD <= block->size; at += WORD)
		mark_plainly(blocks, is_reached, *(const uint64_t *)(block->address + at));
}

static uint64_t random_size(uint64_t *seed)
{
	return next_random(seed) % (next_random(seed) % 100 ? 40 : 9000);
}

// Blocks share grains and cross pages, and pointers lead to their starts, ends and gaps.
static void check_random_heap(uint64_t seed, size_t *reached, size_t *lost)
{
	AUTO_ARRAY struct heap_blocks blocks = { 0 };
	for (uint64_t at = 0, size; at + (size = random_size(&seed)) < ARENA_SIZE;) {
		array_push(&blocks, (struct heap_block){ .address = (uintptr_t)arena + at,
							 .size = size,
							 .is_live = true });
		at = (at + MAX(size, 1) + (next_random(&seed) % 2 ? random_size(&seed) : 0) + WORD -
		      1) /
		     WORD * WORD;
	}
	for (size_t i = 0; i < ARENA_WORDS; i++) {
		uint64_t start = blocks.items[next_random(&seed) % blocks.count].address;
		const uint64_t words[] = { 0, 0, start, start - WORD + next_random(&seed) % 40,
					   (uintptr_t)arena + next_random(&seed) % ARENA_SIZE };
		arena[i] = words[next_random(&seed) % COUNT_OF(words)];
	}
	AUTO_FREE bool *is_reached = must_zalloc(blocks.count, sizeof(bool));
	AUTO(reachability_release) struct reachability search;
	reachability_init(&search, getpid(), &blocks);
	for (size_t i = 0; i < 20; i++) {
		reachability_add_word(&search, arena[i]);
		mark_plainly(&blocks, is_reached, arena[i]);
	}
	reachability_spread(&search);
	if (search.is_refused)
		skip(); // this system forbids process_vm_readv()
	for (size_t i = 0; i < blocks.count; i++) {
		assert_int_equal(blocks.items[i].left_as,
				 is_reached[i] ? HEAP_REACHABLE : HEAP_LOST);
		++*(is_reached[i] ? reached : lost);
	}
}

TEST(it_reaches_what_a_plain_search_does)
{
	size_t reached = 0, lost = 0;
	for (uint64_t seed = 0; seed < 30; seed++)
		check_random_heap(seed, &reached, &lost);
	assert_true(reached > 10000 && lost > 1000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(it_reaches_what_a_plain_search_does),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
