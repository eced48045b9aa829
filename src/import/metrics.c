#include "import/metrics.h"

#include "base/text.h"
#include "recording/streams.h"

uint32_t metric_add(struct recording *rec, const char *name, const char *unit)
{
	struct stream_column columns[CHUNK_MAX_COLUMNS];
	size_t count = stream_columns(rec, STREAM_SAMPLES, columns);
	for (size_t i = 0; i < count; i++)
		if (text_equal(columns[i].name, name))
			return 0;
	if (count == CHUNK_MAX_COLUMNS || !*name)
		return 0;
	recording_add_fact(rec, FACT_METRIC, name);
	bool has_unit = text_equal(unit, "nanoseconds") || text_equal(unit, "bytes");
	if (has_unit)
		recording_set_fact_about(rec, FACT_UNIT_OF, name, unit);
	if (count == SAMPLE_FIRST_METRIC && !text_equal(name, "samples"))
		recording_add_fact(rec, FACT_UNIT, has_unit ? unit : name);
	return count;
}

const char *metric_unit(const struct recording *rec, const char *name)
{
	return recording_fact_about(rec, FACT_UNIT_OF, name) ?: "";
}
