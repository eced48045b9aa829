// A report as text for people, or for programs. Each appends to `out`, which the caller flushes.
#pragma once

#include "analysis/report.h"
#include "base/output.h"
#include "view/terminal.h"

void report_write_head(const struct profile *profile, const struct terminal *terminal,
		       struct output *out);
void report_write_rows(const struct report *report, const struct terminal *terminal,
		       struct output *out);

// `damage` is that of the file, or NULL.
void report_write_json(const struct report *report, const char *damage, struct output *out);
void report_write_csv(const struct report *report, struct output *out);
