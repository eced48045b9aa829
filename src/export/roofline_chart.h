// A roofline as a log-log chart. Each function appends one <svg> element, which needs no script.
#pragma once

#include "analysis/diff/roofline_diff.h"
#include "export/export.h"

// Without the list of loops and the recording's notes, for a page that has its own.
void roofline_add_plot(const struct roofline *roofline, struct buffer *out);
// The new roofs and loops, with a line from where each loop was.
void roofline_add_diff_chart(const struct roofline_diff *diff, struct buffer *out);

export_function roofline_chart_write;
