#include "view/report/annotation_text.h"

#include "analysis/profile/summary.h"
#include "view/report/report_formats.h"

struct error *annotation_write(struct report *report, double threshold_percent, struct output *out)
{
	const struct profile *profile = report->profile;
	// Its names are readable even in a run with --raw.
	AUTO(report_drop) struct report *readable = NULL;
	struct error *err = report->query.names != NAMES_READABLE
				    ? report_make(profile, &(struct report_query){ 0 }, &readable)
				    : NULL;
	report = readable ?: report;
	err = err ?: report_list_up_to(report, threshold_percent);
	if (err)
		return err;
	static const struct terminal plain = { 0, "", "", "", "" };
	report_write_head(profile, &plain, out);
	report_write_rows(report, &plain, out);
	uint64_t listed = 0;
	array_for_each (row, &report->rows)
		listed += row->cost.self;
	if (listed < profile->total)
		buffer_format(&out->pending, "\nThe other %zu functions make up %s.\n",
			      report->rows_left_out,
			      percent_of(profile->total - listed, profile->total).text);
	return NULL;
}
