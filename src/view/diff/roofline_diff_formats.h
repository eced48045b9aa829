// A diff of rooflines as text for people, for a pull request, or for programs.
#pragma once

#include "analysis/diff/roofline_diff.h"
#include "view/diff/diff_formats.h"

// Each appends to `out`, which the caller flushes.
void roofline_diff_write_text(const struct roofline_diff *diff, const struct diff_view *view,
			      bool as_markdown, struct output *out);
void roofline_diff_write_json(const struct roofline_diff *diff, const struct diff_view *view,
			      struct output *out);
