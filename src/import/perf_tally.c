#include "import/perf_tally.h"

#include <inttypes.h>

const struct tally *tallies_describe(const struct tallies *tallies, size_t most,
				     struct recording *rec, size_t *used)
{
	AUTO_BUFFER struct buffer names = { 0 };
	AUTO_BUFFER struct buffer shares = { 0 };
	const struct tally *last = NULL;
	*used = 0;
	array_for_each (tally, tallies) {
		if (!tally->samples)
			continue;
		const char *name = recording_text(rec, tally->name), *comma = last ? ", " : "";
		last = tally;
		if (++*used > most)
			continue;
		buffer_format(&names, "%s%s", comma, name);
		buffer_format(&shares, "%s%" PRIu64 " of %s", comma, tally->samples, name);
	}
	recording_add_fact(rec, FACT_EVENT, buffer_text(&names));
	if (*used > 1)
		recording_add_note(
			rec,
			"The samples of several events are added up: %s%s. `sear import --metric EVENT` keeps one.",
			buffer_text(&shares), *used > most ? " and more" : "");
	return last;
}

void tally_note_unweighted(const struct tally *tally, struct recording *rec)
{
	recording_add_note(
		rec, "Each sample counts once. `sear import --metric %s` weighs them as perf does.",
		recording_text(rec, tally->name));
}
