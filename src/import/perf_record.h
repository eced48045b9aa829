// The kernel's records in a perf.data file. Their layout follows from their event's attributes.
#pragma once

#include "import/perf_header.h"

struct perf_record {
	uint32_t type;
	uint16_t misc;
	uint32_t source; // an index into the header's sources
	uint64_t time_ns;
	struct cursor body;
};

struct perf_sample {
	uint64_t address, period;
	int32_t pid, tid;
	struct cursor chain;	 // addresses, innermost first, among PERF_CONTEXT_ marks
	uint64_t register_abi;	 // a PERF_SAMPLE_REGS_ABI_ value
	struct cursor registers; // one for each bit of sample_regs_user
	struct cursor stack;
};

// Sets `source` and `time_ns`, which is 0 if the record has none. The header must have a source.
void perf_record_identify(const struct perf_header *header, struct perf_record *record);
// False if the sample is damaged.
bool perf_sample_read(const struct perf_event_attr *attr, struct cursor body,
		      struct perf_sample *out);
