#include "translator/tools/bursts.h"

// In logs, each of which has some hundreds of accesses.
enum { FIRST_LOGS = 8192, WINDOW = 64, SHORTEST_BURST = 192, WEIGHT = 24 };
// A window with fewer fills from memory than this finds its data in the caches.
enum { FEW_FILLS = 32 };

static void begin(struct bursts *bursts, enum burst_phase phase, uint32_t length)
{
	bursts->phase = phase;
	bursts->logs = 0;
	bursts->length = length;
}

static size_t last_level_lines(const struct cache_model *caches)
{
	if (!caches->lower_count)
		return 0;
	const struct lower_level *last = &caches->lower[caches->lower_count - 1];
	return (last->set_mask + 1UL) * last->ways;
}

// The logs that were skipped have pushed a stream's data out of the caches. New code gets a short
// burst at once, as it may not run for long, and that stands only for itself.
static void begin_burst(struct bursts *bursts, struct cache_model *caches, bool is_for_new_code)
{
	if (bursts->was_streaming && caches->lower_count && !is_for_new_code)
		fill_words(caches->lower[caches->lower_count - 1].entries, last_level_lines(caches),
			   0);
	bursts->fills_at_start = bursts->fills_at_window = caches->fills;
	bursts->weight = is_for_new_code ? 1 : WEIGHT;
	begin(bursts, WARMS, 0);
}

// The caches are warm once they hold the data, or once all that they held has been replaced.
static void end_window(struct bursts *bursts, const struct cache_model *caches)
{
	bool misses = caches->fills - bursts->fills_at_window >= FEW_FILLS;
	bursts->fills_at_window = caches->fills;
	if (bursts->weight == 1) {
		begin(bursts, MEASURES, SHORTEST_BURST);
	} else if (!misses || caches->fills - bursts->fills_at_start >= last_level_lines(caches)) {
		bursts->was_streaming = misses;
		begin(bursts, MEASURES, MAX(bursts->logs, SHORTEST_BURST));
	}
}

int bursts_weigh(struct bursts *bursts, struct cache_model *caches, uint32_t first_segment)
{
	__auto_type segment = &bursts->segments[first_segment];
	switch (bursts->phase) {
	case SIMULATES_ALL:
		if (++bursts->logs == FIRST_LOGS)
			begin(bursts, SKIPS, 0);
		segment->was_measured = true;
		return 1;
	case SKIPS:
		if (++segment->owed >= (segment->was_measured ? WEIGHT * WINDOW : WINDOW))
			begin_burst(bursts, caches, !segment->was_measured);
		else
			segment->owed += UNWRITTEN_LOGS;
		return SKIPPED;
	case WARMS:
		segment->owed++;
		if (++bursts->logs % WINDOW == 0)
			end_window(bursts, caches);
		return 0;
	default:
		segment->owed -= (int32_t)bursts->weight - 1;
		segment->was_measured = true;
		if (++bursts->logs == bursts->length)
			begin(bursts, SKIPS, 0);
		return (int)bursts->weight;
	}
}
