// `sear count` by the CPU's instructions counter: a total that is close, but not exact.
#pragma once

#include "base/output.h"
#include "collect/common/partial_file.h"
#include "process/child.h"
#include "recording/recording.h"

// Writes a recording of the kind `count`, and sets *status to what sear should exit with.
struct error *pmu_count_program(const struct launch *launch, struct recording *rec,
				struct output *out, struct partial_file *partial, int *status);
