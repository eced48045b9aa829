// A report as text for people, or for programs. Each appends to `out`, which the caller flushes.
#pragma once

#include "analysis/profile/report.h"
#include "base/json_writer.h"
#include "base/output.h"
#include "view/report/terminal.h"

enum report_format { FORMAT_TEXT, FORMAT_JSON, FORMAT_CSV, FORMAT_COUNT };

// Writes the whole report of a kind whose rows are not functions.
typedef struct error *own_report(const struct report *report, enum report_format format,
				 struct output *out);
// Writes the whole report of any kind.
own_report report_write;

void report_write_head(const struct profile *profile, const struct terminal *terminal,
		       struct output *out);
void report_write_rows(const struct report *report, const struct terminal *terminal,
		       struct output *out);

void report_write_json(const struct report *report, struct output *out);
// Writes the JSON report up to the rows, which follow as further members of the open object.
void report_put_json_head(const struct report *report, struct json_writer *json);
// The words of the command that ran, as the member `command`.
void report_put_json_command(const struct recording *rec, struct json_writer *json);
void report_write_csv(const struct report *report, struct output *out);
// Whether this asks for more than the plain table, which some kinds replace with one of their own.
bool report_wants_stacks(const struct report_query *query);
