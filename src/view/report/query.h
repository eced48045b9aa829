// SQL on a profile.
#pragma once

#include "export/sql/database.h"
#include "view/report/report_formats.h"

// Runs each statement, and appends the rows of those that have any.
struct error *query_run(struct database *database, const char *statements,
			enum report_format format, struct output *out);
// The tables, and examples.
void query_write_help(struct output *out);
