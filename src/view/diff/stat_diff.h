// A diff of counter totals as text for people, for a pull request, or for programs.
#pragma once

#include "analysis/diff/counter_diff.h"
#include "view/diff/diff_formats.h"

// Each appends to `out`, which the caller flushes.
void stat_diff_write_text(const struct counter_diff *diff, const struct diff_view *view,
			  struct output *out);
void stat_diff_write_markdown(const struct counter_diff *diff, const struct diff_view *view,
			      struct output *out);
void stat_diff_write_json(const struct counter_diff *diff, const struct diff_view *view,
			  struct output *out);
