// A count by another metric than its first, as --metric chooses.
#pragma once

#include "analysis/profile/kind.h"

// Such a metric is known for each instruction, and not for its callers. So a function's goes to its
// calling context if it has only one, and otherwise stands without callers. If contexts have lines,
// the same holds for each instruction.
struct error *count_scan_metric(const struct recording_file *file, size_t metric, cost_sink *sink,
				void *context);
