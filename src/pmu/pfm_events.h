// The makers' own events, from libpfm4. It is loaded on first use, and without it there are none.
#pragma once

#include "pmu/event_code.h"

// *description lasts for ever.
bool pfm_event_encode(const char *name, struct event_code *out, const char **description);
// Visits the events of this machine's cores, as EVENT or EVENT:MASK.
void pfm_events_visit(event_name_visitor *visit, void *context);
