// The flight recorder's part in a traced process: see wire/flight.h. It may run inside a sled.
#pragma once

#include "wire/flight.h"

struct cursor;

// Lets the thread overwrite its oldest events.
void flight_make_room(struct cursor *cursor);
// For each entry and exit of the trigger.
void flight_pass_trigger(struct cursor *cursor, struct trace_event event);

// A forked child goes on inside the calls that are open in this thread. The first function notes
// them, the second gives them to the child's ring, and the third is for the parent.
void flight_before_fork(struct cursor *cursor);
void flight_inherit(struct cursor *cursor);
void flight_after_fork(void);
