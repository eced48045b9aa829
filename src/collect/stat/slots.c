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
		enum cpu_modes modes = MODES_ALL;
		for (size_t event = 0; event < plan->count; event++) {
			int fd = counter_open_code(&plan->codes[event], &modes, pid,
						   event ? out->fds[i][0] : -1);
			if (fd < 0)
				return refusal(counter_obstacle(
					machine, &(struct event_choice){ 0 },
					errno == EACCES ? MODES_ALL : modes, errno));
			out->fds[i][out->open_counts[i]++] = fd;
		}
		out->has_sibling |= plan->core->topdown == TOPDOWN_ZEN;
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
		uint64_t counts[TOPDOWN_MAX_EVENTS] = { 0 };
		for (size_t event = 0; event < counters->open_counts[i]; event++) {
			struct reading reading = reading_from(counters->fds[i][event]);
			counts[event] = reading.value;
			if (!event)
				reading_add_core(&times, reading);
		}
		if (counters->open_counts[i])
			topdown_add_slots(&counters->plans[i], counts, slots);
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
