// The state of one recording of samples.
#pragma once

#include "collect/sample/sampler.h"
#include "collect/sample/samples.h"

struct sampler {
	struct subject subject;
	struct recording *rec;
	struct writer *writer;
	struct events *events; // or NULL where the poller stands in
	struct inbox *inbox;
	struct message_list batch;
	struct code_files files;
	struct tasks tasks;
	struct depth_policy depth;
	struct samples samples;
	uint64_t lost_samples, lost_task_records, throttles;
};
