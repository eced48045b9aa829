#include "collect/sample/shared/shortfall.h"

#include "unit.h"

static void check(struct shortfall shortfall, const char *expected)
{
	static const char *const words[] = { "lost",  "exiting", "set-uid",   "short",
					     "steal", "held up", "accounting" };
	AUTO_BUFFER struct buffer text = { 0 };
	shortfall_explain(&shortfall, &text);
	for (size_t i = 0; i < COUNT_OF(words); i++)
		assert_int_equal(!strstr(buffer_text(&text), words[i]),
				 !strstr(expected, words[i]));
}

static void only_causes_that_fit_the_run_are_named(void **state)
{
	(void)state;
	check((struct shortfall){ 113, .in_tails = 6, .stolen = 200 }, "steal");
	check((struct shortfall){ 113, .in_tails = 6, .stolen = 10 }, "accounting");
	check((struct shortfall){ 100, .stolen = 50, .with_kernel = true }, "steal, held up");
	check((struct shortfall){ 100, .lost = 95, .stolen = 200 }, "lost");
	check((struct shortfall){ 100, .untimed = 90, .stolen = 200 }, "set-uid");
	check((struct shortfall){ 100, .untimed = 50, .in_tails = 60, .with_kernel = true },
	      "exiting, set-uid, short");
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(
		only_causes_that_fit_the_run_are_named) };
	return cmocka_run_group_tests(tests, NULL, NULL);
}
