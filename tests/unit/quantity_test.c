#include "base/quantity.h"

#include "base/memory.h"
#include "unit.h"

#define REFUSED UINT64_MAX

struct example {
	const char *text;
	uint64_t value;
};

static void check(bool (*parse)(const char *, uint64_t *), const struct example *examples,
		  size_t count)
{
	for (size_t i = 0; i < count; i++) {
		uint64_t value = 0;
		if ((parse(examples[i].text, &value) ? value : REFUSED) != examples[i].value)
			fail_msg("'%s' was misread", examples[i].text);
	}
}

TEST(counts)
{
	static const struct example examples[] = {
		{ "0", 0 },
		{ "20", 20 },
		{ "1k", 1000 },
		{ "1.1K", 1100 },
		{ "2M", 2000000 },
		{ "4g", 4000000000 },
		{ "1e6", 1000000 },
		{ "1,234,567", 1234567 },
		{ "10_000", 10000 },
		{ " 7\r\n", 7 },
		{ "", REFUSED },
		{ ".", REFUSED },
		{ "k", REFUSED },
		{ "-1", REFUSED },
		{ "1.5", REFUSED },
		{ "1,5", REFUSED },
		{ "0,500", REFUSED },
		{ "1,500k", REFUSED },
		{ "1234,567", REFUSED },
		{ "1 2", REFUSED },
		{ "1kk", REFUSED },
		{ "inf", REFUSED },
		{ "1e30", REFUSED },
	};
	check(parse_count, examples, COUNT_OF(examples));
}

TEST(rates)
{
	static const struct example examples[] = {
		{ "999", 999 }, { "1k", 1000 },	  { "1kHz", 1000 },   { "2.5 KHZ", 2500 },
		{ "99hz", 99 }, { "100/s", 100 }, { "1ms", REFUSED }, { "0.5Hz", REFUSED },
	};
	check(parse_rate, examples, COUNT_OF(examples));
}

TEST(durations)
{
	static const struct example examples[] = {
		{ "2", 2000000000 },
		{ "2S", 2000000000 },
		{ "500ms", 500000000 },
		{ "500MS", 500000000 },
		{ "1.001s", 1001000000 },
		{ ".5", 500000000 },
		{ "250ns", 250 },
		{ "10us", 10000 },
		{ "10µs", 10000 },
		{ "10μs", 10000 },
		{ "3 minutes", 180000000000 },
		{ "1m30s", 90000000000 },
		{ "1h 1min", 3660000000000 },
		{ "1m30", REFUSED },
		{ "1s1m", REFUSED },
		{ "1 2s", REFUSED },
		{ "1,500s", REFUSED },
		{ "-1s", REFUSED },
		{ "s", REFUSED },
		{ "1e12h", REFUSED },
	};
	check(parse_duration, examples, COUNT_OF(examples));
}

static bool parse_tenths(const char *text, uint64_t *tenths)
{
	double percent = 0;
	bool parsed = parse_percent(text, &percent);
	*tenths = (uint64_t)(percent * 10);
	return parsed;
}

TEST(percentages)
{
	static const struct example examples[] = {
		{ "0.5", 5 },	   { "0.5%", 5 },	{ ".5 %", 5 },
		{ "+150%", 1500 }, { "0,5%", REFUSED }, { "-1%", REFUSED },
		{ "%", REFUSED },  { "1%%", REFUSED },	{ "nan", REFUSED },
	};
	check(parse_tenths, examples, COUNT_OF(examples));
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(counts), cmocka_unit_test(rates),
					    cmocka_unit_test(durations),
					    cmocka_unit_test(percentages) };
	return cmocka_run_group_tests(tests, NULL, NULL);
}
