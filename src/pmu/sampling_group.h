// Which event takes the samples, and which are read along with each. The choice is a pure function
// of the machine's description and of the kernel's answers to short trials.
#pragma once

#include "pmu/choice.h"
#include "pmu/trial.h"

struct sampling_request {
	bool snapshot;
	const char *events; // a list with commas, or NULL
	uint64_t rate;	    // samples for each second of CPU time
	uint64_t period;    // or 0 to derive it from the rate
};

struct sampling_group {
	struct event_choices events; // the first one leads
	enum cpu_modes modes;
	uint64_t period;
	bool follows_time; // the leader is a clock, or counts cycles
	uint64_t rate;	   // the rate that the period then gives, roughly
	struct string_list notes;
};

// Release *out even if this fails.
struct error *sampling_group_choose(const struct machine *machine,
				    const struct sampling_request *request, trial_function *try,
				    struct sampling_group *out);
void sampling_group_release(struct sampling_group *group);

// The timer's period in nanoseconds.
uint64_t sampling_period_ns(uint64_t rate);
