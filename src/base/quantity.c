#include "base/quantity.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

struct unit {
	const char *suffix; // NULL ends a list
	double factor;
};

static bool parse_scaled(const char *text, const struct unit *units, double *value)
{
	text += strspn(text, " ");
	if (!isdigit((uint8_t)*text) && *text != '.')
		return false;
	char *end;
	double number = strtod(text, &end);
	if (end == text)
		return false;
	end += strspn(end, " ");
	for (; units->suffix; units++) {
		if (strcasecmp(end, units->suffix) == 0) {
			*value = number * units->factor;
			return *value < 9e18;
		}
	}
	return false;
}

static bool parse_whole(const char *text, const struct unit *units, uint64_t *whole)
{
	double value;
	if (!parse_scaled(text, units, &value))
		return false;
	*whole = (uint64_t)(value + 1e-6);
	return value - (double)*whole < 1e-6;
}

bool parse_count(const char *text, uint64_t *count)
{
	static const struct unit units[] = { { "", 1 }, { "k", 1e3 }, { 0 } };
	return parse_whole(text, units, count);
}

bool parse_rate(const char *text, uint64_t *hertz)
{
	static const struct unit units[] = {
		{ "", 1 }, { "hz", 1 }, { "k", 1e3 }, { "khz", 1e3 }, { "mhz", 1e6 }, { 0 },
	};
	return parse_whole(text, units, hertz);
}

bool parse_duration(const char *text, uint64_t *ns)
{
	static const struct unit units[] = {
		{ "", 1e9 },   { "s", 1e9 },  { "sec", 1e9 },  { "ms", 1e6 },	{ "us", 1e3 },
		{ "µs", 1e3 }, { "m", 60e9 }, { "min", 60e9 }, { "h", 3600e9 }, { 0 },
	};
	double value;
	if (!parse_scaled(text, units, &value))
		return false;
	*ns = (uint64_t)value;
	return true;
}

bool parse_percent(const char *text, double *percent)
{
	static const struct unit units[] = { { "", 1 }, { "%", 1 }, { 0 } };
	return parse_scaled(text, units, percent) && *percent <= 100;
}
