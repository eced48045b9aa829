#include "base/text.h"
#include "view/stat_report.h"

static const struct {
	const char *kind;
	own_report *write;
} own_reports[] = {
	{ "stat", stat_report_write },
	{ 0 },
};

own_report *own_report_of(const struct kind *kind)
{
	for (size_t i = 0; own_reports[i].kind; i++)
		if (text_equal(own_reports[i].kind, kind->name))
			return own_reports[i].write;
	return NULL;
}
