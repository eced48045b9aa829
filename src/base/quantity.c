#include "base/quantity.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define BLANKS " \t\r\n"
#define DIGITS "0123456789"
#define LARGEST 9e18

struct unit {
	const char *suffix; // NULL ends a list
	double factor;
};

// 1,000 is a thousand. Where a comma may be a decimal one, as in 0,5 or 1,500k or 1,500s, it is
// refused.
static bool starts_group(const char *at, double so_far)
{
	return (*at == ',' || *at == '_') && so_far >= 1 && strspn(at + 1, DIGITS) == 3;
}

static bool take_number(const char **text, double *number)
{
	if (!isdigit((uint8_t)**text) && **text != '.')
		return false;
	char *end;
	*number = strtod(*text, &end);
	size_t digits = strspn(*text, DIGITS);
	while (digits <= 3 && end == *text + digits && starts_group(end, *number)) {
		*text = end + 1;
		*number = *number * 1000 + strtod(*text, &end);
		digits = 3;
	}
	bool is_number = end != *text;
	*text = end;
	return is_number;
}

// Takes a number, its unit and the blanks around them. Returns that unit, or NULL.
static const struct unit *take_scaled(const char **text, const struct unit *units, double *value)
{
	*text += strspn(*text, BLANKS);
	*text += **text == '+';
	if (!take_number(text, value))
		return NULL;
	*text += strspn(*text, BLANKS);
	size_t length = strcspn(*text, BLANKS DIGITS);
	for (; units->suffix; units++) {
		if (strlen(units->suffix) == length &&
		    strncasecmp(*text, units->suffix, length) == 0) {
			*text += length + strspn(*text + length, BLANKS);
			*value *= units->factor;
			return *value < LARGEST ? units : NULL;
		}
	}
	return NULL;
}

static bool parse_whole(const char *text, const struct unit *units, uint64_t *whole)
{
	double value;
	bool has_comma = strchr(text, ',');
	const struct unit *unit = take_scaled(&text, units, &value);
	if (!unit || *text || (has_comma && unit->factor > 1))
		return false;
	*whole = (uint64_t)(value + 1e-6);
	return value - (double)*whole < 1e-6;
}

bool parse_count(const char *text, uint64_t *count)
{
	static const struct unit units[] = {
		{ "", 1 }, { "k", 1e3 }, { "m", 1e6 }, { "g", 1e9 }, { 0 }
	};
	return parse_whole(text, units, count);
}

bool parse_rate(const char *text, uint64_t *hertz)
{
	static const struct unit units[] = {
		{ "", 1 },	{ "hz", 1 },  { "/s", 1 },    { "k", 1e3 }, { "khz", 1e3 },
		{ "k/s", 1e3 }, { "m", 1e6 }, { "mhz", 1e6 }, { 0 },
	};
	return parse_whole(text, units, hertz);
}

bool parse_duration(const char *text, uint64_t *ns)
{
	// The two entries for microseconds differ: one has the micro sign, and one the Greek letter
	// mu.
	static const struct unit units[] = {
		{ "", 1e9 },	   { "ns", 1 },	       { "nsec", 1 },	    { "us", 1e3 },
		{ "usec", 1e3 },   { "µs", 1e3 },      { "μs", 1e3 },	    { "ms", 1e6 },
		{ "msec", 1e6 },   { "s", 1e9 },       { "sec", 1e9 },	    { "secs", 1e9 },
		{ "second", 1e9 }, { "seconds", 1e9 }, { "m", 60e9 },	    { "min", 60e9 },
		{ "mins", 60e9 },  { "minute", 60e9 }, { "minutes", 60e9 }, { "h", 3600e9 },
		{ "hr", 3600e9 },  { "hour", 3600e9 }, { "hours", 3600e9 }, { 0 },
	};
	if (strchr(text, ','))
		return false;
	double sum = 0;
	const struct unit *last = NULL;
	do {
		double part;
		const struct unit *unit = take_scaled(&text, units, &part);
		// In 1m30s, each part has a unit, and a smaller one than the part before.
		if (!unit ||
		    (last && (!*last->suffix || !*unit->suffix || unit->factor >= last->factor)))
			return false;
		sum += part;
		last = unit;
	} while (*text);
	if (sum >= LARGEST)
		return false;
	*ns = (uint64_t)llround(sum);
	return true;
}

bool parse_percent(const char *text, double *percent)
{
	static const struct unit units[] = { { "", 1 }, { "%", 1 }, { 0 } };
	return !strchr(text, ',') && take_scaled(&text, units, percent) && !*text;
}
