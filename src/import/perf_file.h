// The container of perf.data: the file and pipe forms, compression, and the order of time.
#pragma once

#include "base/error.h"
#include "import/perf_record.h"

typedef void perf_visitor(void *context, const struct perf_record *record);

// Fills the header, and visits the kernel's records by time. If the file is cut short or damaged,
// what is whole is visited and *damage says what happened.
struct error *perf_file_read(struct cursor file, struct perf_header *header, perf_visitor *visit,
			     void *context, const char **damage);
