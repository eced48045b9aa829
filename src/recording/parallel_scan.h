// Reads a long stream of events with several threads.
#pragma once

#include "recording/reader.h"

// recording_file_scan() for long streams: several threads decode chunks, and take turns to visit
// them in order. The visitor must not change the recording or write a file.
// It is not for allocations, whose packed chunks depend on each other.
struct error *recording_file_scan_in_parallel(const struct recording_file *file,
					      enum stream_id stream, event_visitor *visit,
					      void *context);
