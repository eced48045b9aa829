#include "collect/count/cache_geometry.h"

#include <inttypes.h>
#include <math.h>

#include "base/buffer.h"
#include "base/text.h"

enum { MAX_WAYS = 1024, MAX_LOWER_LINES = 4 << 20 };

const char *const cache_names[CACHE_NAMES] = { "I1", "D1", "L2", "LL" };
const struct cache_geometry default_caches[CACHE_NAMES] = {
	[CACHE_I1] = { 64, 8, 64 }, [CACHE_D1] = { 64, 8, 64 }, [CACHE_LAST] = { 8192, 16, 64 }
};

static uint64_t size_of(struct cache_geometry cache)
{
	return (uint64_t)cache.sets * cache.ways * cache.line_size;
}

static uint64_t most_lines(enum cache_name name)
{
	return name <= CACHE_D1	      ? WIRE_MAX_FIRST_LEVEL_LINES
	       : name == CACHE_MIDDLE ? WIRE_MAX_CACHE_LINES - MAX_LOWER_LINES
				      : MAX_LOWER_LINES;
}

static uint64_t nearest_power_of_two(uint64_t number)
{
	uint64_t below = UINT64_C(1) << (63 - __builtin_clzll(number | 1));
	return number > below + below / 2 ? 2 * below : below;
}

// By the factors that its size and its ways are off by. The size counts double.
struct cache_geometry cache_geometry_nearest(enum cache_name name, uint64_t size, uint64_t ways,
					     uint64_t line_size)
{
	line_size =
		nearest_power_of_two(MAX(MIN(line_size, WIRE_MAX_LINE_SIZE), WIRE_MIN_LINE_SIZE));
	ways = MAX(MIN(ways, MAX_WAYS), 1);
	struct cache_geometry best = { 1, 1, line_size };
	double least = INFINITY;
	for (uint64_t tried = (ways + 1) / 2; tried <= MIN(2 * ways, MAX_WAYS); tried++)
		for (uint64_t sets = 1; sets * tried <= most_lines(name); sets *= 2) {
			struct cache_geometry cache = { sets, tried, line_size };
			double distance =
				2 * fabs(log((double)size_of(cache) / (double)MAX(size, 1))) +
				fabs(log((double)tried / (double)ways));
			if (distance < least) {
				least = distance;
				best = cache;
			}
		}
	return best;
}

// A number, perhaps with K, M or G for a power of 1024, and then `end`.
static bool take_size(const char **text, char end, uint64_t *out)
{
	static const char units[] = "KkMmGg";
	char *rest;
	if (**text < '0' || **text > '9')
		return false;
	*out = strtoull(*text, &rest, 10);
	const char *unit = *rest ? strchr(units, *rest) : NULL;
	if (unit) {
		*out = MIN(*out, UINT32_MAX) << 10 * (1 + (unit - units) / 2);
		rest += 1 + (rest[1] == 'i');
		rest += *rest == 'B' || *rest == 'b';
	}
	*text = rest + 1;
	return *rest == end;
}

static void add_geometry(struct buffer *out, enum cache_name name, struct cache_geometry cache)
{
	buffer_format(out, "%s=%" PRIu64 ",%u,%u", cache_names[name], size_of(cache), cache.ways,
		      cache.line_size);
}

struct error *cache_geometry_parse(enum cache_name name, const char *text,
				   struct cache_geometry *out)
{
	AUTO_BUFFER struct buffer valid = { 0 };
	uint64_t size, ways, line_size;
	const char *rest = text;
	if (!take_size(&rest, ',', &size) || !take_size(&rest, ',', &ways) ||
	    !take_size(&rest, '\0', &line_size)) {
		add_geometry(&valid, name, default_caches[name]);
		return error_advise(
			error_new("--%s wants SIZE,WAYS,LINE, not '%s'", cache_names[name], text),
			"write it as --%s", buffer_text(&valid));
	}
	*out = cache_geometry_nearest(name, size, ways, line_size);
	if (size_of(*out) == size && out->ways == ways && out->line_size == line_size)
		return NULL;
	AUTO_FREE char *cause =
		out->line_size != line_size
			? string_format("a line is a power of two from %d to %d bytes",
					WIRE_MIN_LINE_SIZE, WIRE_MAX_LINE_SIZE)
		: !ways || ways > MAX_WAYS ? string_format("it has from 1 to %d ways", MAX_WAYS)
		: size / line_size > most_lines(name)
			? string_format("it holds at most %" PRIu64 " lines", most_lines(name))
			: string_copy("its sets, SIZE / WAYS / LINE, must be a power of two");
	add_geometry(&valid, name, *out);
	return error_advise(
		error_new("--%s=%s is no valid cache: %s", cache_names[name], text, cause),
		"the nearest valid one is --%s", buffer_text(&valid));
}

char *simulation_describe_caches(const struct simulation *simulation)
{
	struct buffer text = { 0 };
	for (enum cache_name name = 0; name < CACHE_NAMES; name++) {
		if (!simulation->caches[name].sets)
			continue;
		buffer_add_text(&text, text.count ? " " : "");
		add_geometry(&text, name, simulation->caches[name]);
	}
	return buffer_take_text(&text);
}
