// The state of one recording of samples.
#pragma once

#include "collect/sample/perf/deep_stacks.h"
#include "collect/sample/perf/exits.h"
#include "collect/sample/perf/extra_timers.h"
#include "collect/sample/perf/overflows.h"
#include "collect/sample/sampler.h"
#include "collect/sample/shared/unsampled.h"
#include "collect/sample/stops/stops.h"
#include "collect/sample/ticks/ticks.h"

struct sampler {
	const struct sampler_options *options;
	struct subject subject;
	struct recording *rec;
	struct output *published; // takes its name once the program runs; or NULL
	struct writer *writer;
	struct code_files files;
	struct tasks tasks;
	struct samples samples;
	struct cpu_times used_before, used_at_end; // of the recording
	uint64_t stolen_before_ns;
	uint64_t deadline_ns, end_ns;

	// With perf events. `stops` serves --stacks exact, and `deep` the other modes.
	struct events *events;
	struct inbox *inbox;
	struct message_list batch;
	struct deep_stacks deep;
	struct stops stops;
	struct extra_timers extra_timers;
	struct overflows overflows;
	struct exits exits;
	uint64_t lost_samples, lost_task_records, throttles;

	struct ticks *ticks; // without them, unless the poller stands in
};

// Starts the clock, and the program if there is one.
struct error *session_begin(struct sampler *sampler);
struct error *session_flush(struct sampler *sampler, uint64_t now_ns);
// At the moment when sampling stops.
void session_stop_clock(struct sampler *sampler);
// After the last sample has been written.
void session_end(struct sampler *sampler);
