#include "collect/stat/slots.h"

#include <errno.h>

static struct error *refusal(const char *reason)
{
	return error_advise(error_new("--topdown cannot work: %s", reason),
			    "leave it out; stalled cycles and miss rates tell part of the story");
}

struct error *slot_counters_open(const struct machine *machine, pid_t pid,
				 struct slot_counters *out)
{
	*out = (struct slot_counters){ 0 };
	if (!machine->pmu_count)
		return error_advise(error_new("--topdown cannot work: %s", no_pmu_obstacle),
				    "leave it out");
	size_t covered = 0;
	for (size_t i = 0; i < machine->pmu_count; i++) {
		struct topdown_plan *plan = &out->plans[i];
		if (!topdown_choose(machine, &machine->pmus[i], plan))
			continue;
		const char *obstacle = topdown_group(machine, &machine->pmus[i], trial_run, plan);
		if (obstacle)
			return refusal(obstacle);
		int leader = -1;
		for (size_t counter = 0; counter < plan->counter_count; counter++) {
			size_t event = plan->counters[counter];
			int fd = counter_open_code(&plan->codes[event], &plan->modes, pid,
						   event ? leader : -1);
			if (fd < 0)
				return refusal(counter_obstacle(
					machine, &(struct event_choice){ .is_of_cores = true },
					plan->modes, errno));
			leader = event ? leader : fd;
			out->fds[i][out->open_counts[i]++] = fd;
		}
		out->has_sibling |= plan->has_sibling;
		covered++;
	}
	out->covers_all_cores = covered == machine->pmu_count;
	return covered ? NULL
		       : refusal("this CPU does not count its issue slots, as Intel's cores, AMD's since Zen 4 and Arm's since Neoverse V1 do");
}

void slot_counters_read(const struct slot_counters *counters, struct reading out[SLOT_USE_COUNT])
{
	double slots[SLOT_USE_COUNT] = { 0 };
	struct reading times = { 0 };
	for (size_t i = 0; i < MAX_CORE_PMUS; i++) {
		if (!counters->open_counts[i])
			continue;
		struct reading first = reading_from(counters->fds[i][0]);
		uint64_t counts[TOPDOWN_MAX_COUNTERS] = { first.value };
		for (size_t counter = 1; counter < counters->open_counts[i]; counter++)
			counts[counter] = reading_from(counters->fds[i][counter]).value;
		if (!topdown_add_slots(&counters->plans[i], counts, slots))
			first.running_ns = 0;
		reading_add_core(&times, first);
	}
	uint64_t enabled_ns = counters->covers_all_cores ? times.enabled_ns : times.running_ns;
	for (size_t use = 0; use < SLOT_USE_COUNT; use++)
		out[use] = (struct reading){ (uint64_t)slots[use], enabled_ns, times.running_ns };
}

void slot_counters_close(struct slot_counters *counters)
{
	for (size_t i = 0; i < MAX_CORE_PMUS; i++)
		while (counters->open_counts[i])
			close(counters->fds[i][--counters->open_counts[i]]);
}
