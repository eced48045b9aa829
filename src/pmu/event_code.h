// The types that all sources of event names share.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// How the kernel is asked for an event: the fields type, config, config1, config2 and
// exclude_guest.
struct event_code {
	uint32_t type;
	uint64_t config[3];
	bool excludes_guests;
};

enum cpu_modes { MODES_ALL, MODES_USER, MODES_KERNEL };

typedef void event_name_visitor(void *context, const char *name, const char *description);
