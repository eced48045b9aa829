// Perf events for what runs already.
#pragma once

#include "collect/sample/perf/events.h"
#include "collect/sample/shared/samples.h"
#include "process/attachment.h"

// Opens them for every thread, or for every CPU. They do not start yet.
struct error *attach_events(const struct attachment *attachment, struct events *events,
			    struct recording *rec);
// Starts them, and then takes in the threads and the code that they will not tell of.
void attach_begin(const struct attachment *attachment, struct events *events,
		  struct samples *samples);
