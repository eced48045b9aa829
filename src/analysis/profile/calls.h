// The calls of a trace, each thread's in the order of time.
#pragma once

#include "analysis/profile/profile.h"
#include "recording/calls.h"

// The beginning or the end of a call. A call that was suspended has these for each of its pieces.
struct call_event {
	uint64_t time_ns;
	uint64_t start_ns; // of the call
	uint32_t thread, stack;
	uint32_t depth; // 0 for an outermost call
	bool is_entry, is_resumed;
	enum call_step end; // how it ended
};

typedef void call_visitor(void *context, const struct call_event *event);

// Visits the calls that pass the filter, cut to its time range. Every entry is followed by an end.
// A call that outlasts the range ends with STEP_SUSPEND, and one that began before the range is
// marked as resumed.
struct error *calls_scan(const struct recording_file *file, const struct filter *filter,
			 call_visitor *visit, void *context);

// The function that a stack of calls ends in, as its frame.
static inline uint32_t call_frame(const struct recording *rec, uint32_t stack)
{
	return rec->location_frames.items[rec->stacks.items[stack].location];
}
