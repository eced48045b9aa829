// A count by another metric than its first, as --metric chooses.
#pragma once

#include "analysis/profile/kind.h"

// Whether STREAM_EDGE_METRICS has this metric for all calls. An older recording lacks that stream,
// and one that was cut short or merged may have only part of it.
struct error *count_calls_have_metric(const struct recording_file *file, size_t metric, bool *out);

// Such a metric is known for each instruction and each edge, and not for calling contexts. So a
// function's cost is divided among its contexts in a way that agrees with the edges, and what fits
// nowhere stands without callers. If the edges lack the metric, that is the cost of each function
// with several contexts. If contexts have lines, the same holds for each instruction.
struct error *count_scan_metric(const struct recording_file *file, size_t metric, cost_sink *sink,
				void *context);
