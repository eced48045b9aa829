// Runs a program and reads the totals of its counters. docs/counters.md describes the method.
#pragma once

#include "base/output.h"
#include "collect/common/partial_file.h"
#include "pmu/counter.h"
#include "process/attachment.h"
#include "process/child.h"
#include "recording/recording.h"

struct counter_total {
	text_id name, source;
	uint32_t run;
	struct reading reading; // not counted if it never ran
};

struct counter_totals {
	struct counter_total *items;
	size_t count, capacity;
};

struct totals_request {
	const struct machine *machine;
	const struct event_choices *events;
	bool topdown;
	struct partial_file *partial;
};

// Runs the program once. Its totals are appended to `out`, and its facts replace those of earlier
// runs. Sets *status to what sear should exit with.
struct error *totals_of_run(const struct totals_request *request, const struct launch *launch,
			    uint32_t run_number, struct recording *rec, struct counter_totals *out,
			    int *status);

// The same for running processes, until they end or `duration_ns` is over. A duration of 0 sets no
// limit.
struct error *totals_of_attachment(const struct totals_request *request,
				   const struct attachment *attachment, uint64_t duration_ns,
				   struct recording *rec, struct counter_totals *out);

// Writes a whole recording of the kind `stat`.
struct error *totals_write(struct recording *rec, const struct counter_totals *totals,
			   struct output *out);
// The same for the request's partial file.
void totals_write_partial(const struct totals_request *request, const struct recording *rec,
			  const struct counter_totals *totals);
