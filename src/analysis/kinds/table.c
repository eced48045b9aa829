// Every kind of recording that sear knows.
#include "analysis/profile/kind.h"
#include "base/text.h"

extern const struct kind trace_kind, heap_kind, sample_kind, count_kind, stat_kind, roofline_kind;

static const struct kind *const kinds[] = {
	&sample_kind, &count_kind, &trace_kind, &heap_kind, &stat_kind, &roofline_kind,
};

const struct kind *kind_of(const struct recording *rec)
{
	for (size_t i = 0; i < COUNT_OF(kinds); i++)
		if (text_equal(kinds[i]->name, recording_fact(rec, FACT_KIND) ?: ""))
			return kinds[i];
	return NULL;
}
