// A count by another metric than its first, as --metric chooses.
#pragma once

#include "analysis/profile/kind.h"

// Such a metric is known for each instruction, and not for its callers. So each function's is
// shared out among its calling contexts by their instructions, and each instruction's if those have
// lines.
struct error *count_scan_metric(const struct recording_file *file, size_t metric, cost_sink *sink,
				void *context);
