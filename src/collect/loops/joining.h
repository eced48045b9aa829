// Joins the samples of the timing pass and the counts of the other into one recording.
#pragma once

#include "base/output.h"
#include "collect/loops/counted.h"
#include "recording/reader.h"

// Adds to `timed->rec`, and writes all of it up to writer_finish().
struct error *write_roofline(const struct recording_file *timed,
			     const struct counted_loops *counted, struct output *out);
