#include "view/report/annotation_text.h"

#include "analysis/profile/summary.h"
#include "view/report/report_formats.h"

struct error *annotation_write(const struct profile *profile, double threshold_percent,
			       struct output *out)
{
	AUTO(report_drop) struct report *report = NULL;
	struct error *err = report_make(
		profile, &(struct report_query){ .threshold_percent = threshold_percent }, &report);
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
