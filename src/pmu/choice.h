// Turns the name of an event into its codes on one machine. Nothing here asks the kernel to open an
// event.
#pragma once

#include "base/error.h"
#include "pmu/event_code.h"
#include "pmu/machine.h"
#include "pmu/standard_events.h"

struct event_choice {
	char *name, *description;
	const struct standard_event *standard; // or NULL
	enum cpu_modes modes;		       // MODES_ALL unless the name ends in :u or :k
	// An event of the cores has a code for each PMU that has it, and so none without a PMU.
	// Any other event has its one code in the first place.
	bool is_of_cores;
	bool has_code[MAX_CORE_PMUS];
	struct event_code codes[MAX_CORE_PMUS];
};

struct event_choices {
	struct event_choice *items;
	size_t count, capacity;
};

// Returns false if the name is unknown. Otherwise the caller must release *out.
bool event_choose(const struct machine *machine, const char *name, struct event_choice *out);
void event_choice_release(struct event_choice *choice);

// Appends the events of a list with commas. The error suggests the nearest names.
struct error *events_choose(const struct machine *machine, const char *list,
			    struct event_choices *out);
void event_choices_release(struct event_choices *choices);

// The event's code on the cores of that PMU, or NULL.
const struct event_code *event_code_on(const struct event_choice *choice, size_t pmu);
bool event_covers_all_cores(const struct machine *machine, const struct event_choice *choice);
bool event_is(const struct event_choice *choice, const char *standard_name);

enum event_origin { FROM_STANDARD, FROM_CORE_TABLE, FROM_SYSFS, FROM_PFM, EVENT_ORIGIN_COUNT };

// Calls `visit` with each event name of one origin. A name may come more than once, and its event
// need not work on this machine.
void event_names_visit(const struct machine *machine, enum event_origin origin,
		       event_name_visitor *visit, void *context);
