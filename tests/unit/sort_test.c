#include "base/sort.h"

#include "unit.h"

static int by_key_and_value(const void *left, const void *right)
{
	const struct keyed *a = left, *b = right;
	return COMPARE(a->key, b->key) ?: COMPARE(a->value, b->value);
}

static void check(size_t in_order, size_t count, uint64_t mask)
{
	AUTO_ARRAY struct keyed_list list = { 0 };
	AUTO_ARRAY struct keyed_list expected = { 0 };
	uint64_t seed = count;
	for (uint32_t i = 0; i < count; i++) {
		struct keyed item = { i < in_order
					      ? i / 2
					      : (next_random(&seed) << 33 ^ next_random(&seed)) &
							mask,
				      i };
		array_push(&list, item);
		array_push(&expected, item);
	}
	keyed_sort(&list);
	array_sort(&expected, by_key_and_value);
	for (size_t i = 0; i < count; i++)
		if (by_key_and_value(&list.items[i], &expected.items[i]))
			fail_msg("item %zu of %zu is out of place", i, count);
}

TEST(it_agrees_with_qsort_and_keeps_the_order_of_equals)
{
	static const uint64_t masks[] = {
		0, 1, 0xfff, 0xff0000ff00, UINT64_C(1) << 63, UINT64_MAX
	};
	static const size_t counts[] = { 0, 1, 2, 3, 10, 30, 5000 };
	for (size_t i = 0; i < COUNT_OF(masks); i++)
		for (size_t j = 0; j < COUNT_OF(counts); j++)
			for (size_t halves = 0; halves <= 2; halves++)
				check(counts[j] * halves / 2, counts[j], masks[i]);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(
		it_agrees_with_qsort_and_keeps_the_order_of_equals) };
	return cmocka_run_group_tests(tests, NULL, NULL);
}
