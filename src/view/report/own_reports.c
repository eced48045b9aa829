#include "view/report/roofline_report.h"
#include "view/report/stat_report.h"

// The kinds with these details have reports of their own. Any other kind has the usual report.
static own_report *const own_reports[DETAIL_COUNT] = {
	[DETAIL_COUNTERS] = stat_report_write,
	[DETAIL_LOOPS] = roofline_report_write,
};

static void write_text(const struct report *report, struct output *out)
{
	struct terminal terminal = terminal_of(out->fd);
	report_write_head(report->profile, &terminal, out);
	report_write_rows(report, &terminal, out);
	if (!report->rows_left_out)
		return;
	const struct report_query *query = &report->query;
	bool cut_by_top = query->top && report->rows.count == query->top;
	buffer_format(&out->pending, "%s%zu more; %s lists them%s\n", terminal.dim,
		      report->rows_left_out, cut_by_top ? "--top 0" : "--min-share 0",
		      terminal.plain);
}

bool report_wants_stacks(const struct report_query *query)
{
	return query->as_tree || query->callers || query->callees || query->grouping != BY_FUNCTION;
}

struct error *report_write(const struct report *report, enum report_format format,
			   struct output *out)
{
	own_report *write_own = own_reports[report->profile->kind->detail];
	if (write_own &&
	    !(report_wants_stacks(&report->query) && report->profile->kind->has_stacks))
		return write_own(report, format, out);
	if (format == FORMAT_JSON)
		report_write_json(report, out);
	else if (format == FORMAT_CSV)
		report_write_csv(report, out);
	else
		write_text(report, out);
	return NULL;
}
