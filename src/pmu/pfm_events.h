// The CPU vendors' own events, from libpfm4. That library is loaded on first use, and without it
// there are no such events.
#pragma once

#include "pmu/event_code.h"

// Returns false if libpfm4 has no such event for this machine's cores. *description stays valid for
// ever.
bool pfm_event_encode(const char *name, struct event_code *out, const char **description);
// Visits the events of this machine's cores, as EVENT or EVENT:MASK.
void pfm_events_visit(event_name_visitor *visit, void *context);
