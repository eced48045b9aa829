// The report of a roofline recording: its loops, as text, JSON or CSV.
#pragma once

#include "analysis/roofline/roofline.h"
#include "view/report/report_formats.h"

enum { ROOFLINE_DIGITS = 6 }; // of the real numbers in JSON and CSV

own_report roofline_report_write;

// The text table of all loops, with a line for each after the titles.
void roofline_add_table(const struct roofline *roofline, struct buffer *out);
// One row of the JSON report, as an object.
void loop_put_json(const struct roofline *roofline, const struct loop_row *loop, const char *key,
		   struct json_writer *json);
// Appends the loop's function and place.
void loop_add_title(const struct loop_row *loop, struct buffer *out);
