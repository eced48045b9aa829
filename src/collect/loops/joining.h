// Joins the samples of the timing pass and the counts of the counting pass into one recording.
#pragma once

#include "base/output.h"
#include "collect/loops/counted.h"
#include "recording/reader.h"

// Adds the loops to `timed->rec`, and writes the whole recording, including writer_finish().
struct error *write_roofline(const struct recording_file *timed,
			     const struct counted_loops *counted, struct output *out);
