// What `sear import` does to a recording between opening it and writing it.
#pragma once

#include "base/output.h"
#include "recording/reader.h"

// Looks again for the names and lines that are missing. Returns how many modules gained some.
size_t import_resymbolize(struct recording *rec);

// Writes a recording of samples with this metric as its only one, and finishes it.
struct error *import_keep_metric(const struct recording_file *file, const char *metric,
				 struct output *out);
