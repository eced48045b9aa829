// A diff as text for people, for a pull request, or for programs.
#pragma once

#include "analysis/diff/diff.h"
#include "base/output.h"

struct diff_view {
	size_t top; // at most this many rows, or 0
	bool has_limit;
	double limit_percent;
};

// Each appends to `out`, which the caller flushes.
void diff_write_text(const struct diff *diff, const struct diff_view *view, struct output *out);
void diff_write_markdown(const struct diff *diff, const struct diff_view *view, struct output *out);
void diff_write_json(const struct diff *diff, const struct diff_view *view, struct output *out);
