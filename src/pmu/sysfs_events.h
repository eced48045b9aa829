// The events that the kernel lists for each of its event sources.
#pragma once

#include "pmu/event_code.h"
#include "pmu/machine.h"

// `terms` is the name of an event, or fields as in "event=0x3c,umask=1", or both. False if the
// source, an event or a field is unknown, or a value does not fit.
bool sysfs_event_encode(const struct machine *machine, const char *source, const char *terms,
			struct event_code *out);
// The same for a name alone.
bool sysfs_event_is_listed(const struct machine *machine, const char *source, const char *name,
			   struct event_code *out);
// What the kernel says to multiply that event's count by.
double sysfs_event_scale(const struct machine *machine, const char *source, const char *name);
// Visits the events of cores under their own names, and all others as SOURCE/NAME/.
void sysfs_events_visit(const struct machine *machine, event_name_visitor *visit, void *context);
