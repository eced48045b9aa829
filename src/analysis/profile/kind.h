// The kinds of recording. A kind turns its streams into costs of stacks and says how they were
// measured; every report, view and export works from that. Other code asks a kind for its
// properties, never for its name.
#pragma once

#include "recording/reader.h"

struct profile;
struct selection;
struct summary;

// What was spent in the innermost function of a stack.
struct cost_event {
	uint64_t time_ns; // when it began; 0 in a kind without time
	uint32_t thread, stack;
	uint64_t cost;
	uint64_t calls; // entries into that function
};

typedef void cost_sink(void *context, const struct cost_event *event);

// What a recording holds besides the costs of stacks. Each has views and exports of its own.
enum detail {
	DETAIL_NONE,
	DETAIL_CALLS,	 // each call, with its times
	DETAIL_LOOPS,	 // the work of loops, and the machine's roofs
	DETAIL_COUNTERS, // totals of counters
	DETAIL_COUNT
};

struct kind {
	const char *name;	  // the recording's `kind` fact
	const char *title;	  // of a column of costs
	const char *unit, *units; // after a cost, in a sentence
	enum detail detail;
	bool has_stacks;
	bool has_time, has_calls; // whether its events fill in `time_ns` and `calls`
	bool cost_is_ns;	  // so costs are shown as times
	bool is_only_samples;	  // it has no other stream, and its costs have sampling noise
	bool is_exact;		  // a run with one thread has the same costs each time

	// Optional. Runs once, before the first scan, and may add stacks to the recording.
	struct error *(*prepare)(const struct recording_file *file);
	// Needed if the kind has stacks. It may run many times, and must add nothing.
	struct error *(*scan)(const struct recording_file *file, cost_sink *sink, void *context);
	// Optional. The same costs without their times, if those can be had faster.
	struct error *(*scan_totals)(const struct recording_file *file, cost_sink *sink,
				     void *context);
	// Optional. The costs by one of the recording's further metrics, counted from its first.
	struct error *(*scan_metric)(const struct recording_file *file, size_t metric,
				     cost_sink *sink, void *context);
	// Optional. Fills in what a profile holds besides the costs of its stacks.
	struct error *(*complete)(struct profile *profile, const struct selection *selection);
	// Adds the lines about the method, with summary_add().
	void (*describe)(const struct profile *profile, struct summary *out);
	// Optional. Adds sentences on whatever makes the numbers less than the whole truth.
	void (*add_notes)(const struct profile *profile, struct string_list *out);
};

// NULL if this sear does not know the recording's kind.
const struct kind *kind_of(const struct recording *rec);

// A cost as people read it: "1,234", or "1.23 ms".
void kind_add_cost(const struct kind *kind, struct buffer *out, uint64_t cost);
// The same with its unit: "1,234 samples".
void kind_add_amount(const struct kind *kind, struct buffer *out, uint64_t cost);

// Both are for prepare(). A function's first instruction may belong to a function that was inlined
// there. The first gives such a location a new frame, of the function itself.
uint32_t frame_without_inlining(struct recording *rec, uint32_t location);
// Makes each stack that is not under STACK_CUT_NO_CALLERS a list of plain functions.
void stacks_drop_inline_frames(struct recording *rec);
