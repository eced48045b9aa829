#include "pmu/topdown.h"

#include <errno.h>

#include "pmu/counter.h"
#include "pmu/sysfs_events.h"

struct topdown_method {
	const char *events[TOPDOWN_MAX_EVENTS]; // as sysfs spells them
	void (*divide)(const struct topdown_plan *plan, const double *counts, double *slots);
	bool needs_slots, has_sibling;
};

// The last four events count the four uses.
static void divide_directly(const struct topdown_plan *plan, const double *counts, double *slots)
{
	memcpy(slots, counts + plan->event_count - SLOTS_SIBLING, SLOTS_SIBLING * sizeof(*slots));
}

static void divide_skylake(const struct topdown_plan *plan, const double *counts, double *slots)
{
	(void)plan;
	enum { TOTAL, ISSUED, RETIRED, FETCH_BUBBLES, RECOVERY_BUBBLES };
	slots[SLOTS_RETIRING] = counts[RETIRED];
	slots[SLOTS_BAD_SPECULATION] = counts[ISSUED] - counts[RETIRED] + counts[RECOVERY_BUBBLES];
	slots[SLOTS_FRONTEND] = counts[FETCH_BUBBLES];
	slots[SLOTS_BACKEND] =
		counts[TOTAL] - counts[ISSUED] - counts[RECOVERY_BUBBLES] - counts[FETCH_BUBBLES];
}

// With Hyper-Threading the kernel's total and recovery events count for both threads of a core, and
// make sense only in sums over the whole machine. This is Intel's formula for one thread: it has
// all slots while it runs alone, and half of them while its sibling runs too. For recovery Intel
// takes half the cycles of both threads, which only root may count; the thread's own stand in.
static void divide_skylake_thread(const struct topdown_plan *plan, const double *counts,
				  double *slots)
{
	enum { CYCLES, ISSUED, RETIRED, RECOVERY_CYCLES, FETCH_BUBBLES, TICKS_ALONE, TICKS };
	enum { WIDTH = 4 };
	double alone = counts[TICKS] > 0 ? MIN(counts[TICKS_ALONE] / counts[TICKS], 1) : 1;
	double own = WIDTH * counts[CYCLES] * (1 + alone) / 2;
	divide_skylake(plan,
		       (double[]){ own, counts[ISSUED], counts[RETIRED], counts[FETCH_BUBBLES],
				   WIDTH * counts[RECOVERY_CYCLES] },
		       slots);
	slots[SLOTS_SIBLING] = WIDTH * counts[CYCLES] - own;
}

// The slots of the core's other hardware thread are derived as the remainder. Counting them would
// need the counter that the kernel's watchdog often holds.
static void divide_zen(const struct topdown_plan *plan, const double *counts, double *slots)
{
	enum { CYCLES, DISPATCHED, RETIRED, FRONTEND, BACKEND };
	slots[SLOTS_RETIRING] = counts[RETIRED];
	slots[SLOTS_BAD_SPECULATION] = counts[DISPATCHED] - counts[RETIRED];
	slots[SLOTS_FRONTEND] = counts[FRONTEND];
	slots[SLOTS_BACKEND] = counts[BACKEND];
	slots[SLOTS_SIBLING] = plan->slots * counts[CYCLES] - counts[DISPATCHED] -
			       counts[FRONTEND] - counts[BACKEND];
}

// A core counts the slots that it loses after a wrong guess as stalled. Arm says for each core how
// many cycles of stalls to move to bad speculation, for each count of the last event.
static void divide_arm(const struct topdown_plan *plan, const double *counts, double *slots)
{
	enum { CYCLES, ISSUED, RETIRED, STALLED, FRONTEND, BACKEND, FLUSHES };
	static const struct {
		double frontend, backend;
	} cycles_of_flush[] = {
		[TOPDOWN_NEOVERSE_V1] = { 4, 0 },
		[TOPDOWN_NEOVERSE_2] = { 1, 3 },
		[TOPDOWN_NEOVERSE_2_EARLY] = { 1, 3 },
		[TOPDOWN_NEOVERSE_3] = { 1, 0 },
	};
	enum topdown_flavour flavour = plan->core->topdown;
	double excess = flavour == TOPDOWN_NEOVERSE_2_EARLY ? counts[CYCLES] : 0;
	double busy = plan->slots * counts[CYCLES] - (counts[STALLED] - excess);
	double kept = counts[ISSUED] > 0 ? counts[RETIRED] / counts[ISSUED] : 0;
	double from_frontend = cycles_of_flush[flavour].frontend * counts[FLUSHES] * plan->slots;
	double from_backend = cycles_of_flush[flavour].backend * counts[FLUSHES] * plan->slots;
	slots[SLOTS_RETIRING] = kept * busy;
	slots[SLOTS_BAD_SPECULATION] = (1 - kept) * busy + from_frontend + from_backend;
	slots[SLOTS_FRONTEND] = counts[FRONTEND] - excess - from_frontend;
	slots[SLOTS_BACKEND] = counts[BACKEND] - from_backend;
}

#define FOUR_USES "topdown-retiring", "topdown-bad-spec", "topdown-fe-bound", "topdown-be-bound"
#define ARM_SLOTS                                                                   \
	"cpu_cycles", "op_spec", "op_retired", "stall_slot", "stall_slot_frontend", \
		"stall_slot_backend"

// Events whose difference or ratio matters stand side by side, so that they share a group.
static const struct topdown_method listed_methods[] = {
	// The first three rows are Intel's big cores since Ice Lake, its small cores, which have no
	// `slots` event, and its cores before Ice Lake. The last is Arm's.
	{ { "slots", FOUR_USES }, divide_directly },
	{ { FOUR_USES }, divide_directly },
	{ { "topdown-total-slots", "topdown-slots-issued", "topdown-slots-retired",
	    "topdown-fetch-bubbles", "topdown-recovery-bubbles" },
	  divide_skylake },
	{ { ARM_SLOTS }, divide_arm, .needs_slots = true },
};

// The last two events are CPU_CLK_UNHALTED.ONE_THREAD_ACTIVE and .REF_XCLK.
static const struct topdown_method skylake_thread_method = {
	{ "topdown-total-slots,any=0", "topdown-slots-issued", "topdown-slots-retired",
	  "topdown-recovery-bubbles,any=0", "topdown-fetch-bubbles", "event=0x3c,umask=2",
	  "event=0x3c,umask=1" },
	divide_skylake_thread,
	.has_sibling = true
};

static const struct topdown_method zen_method = { { "config=0x76", "config=0x7aa", "config=0xc1",
						    "config=0x1000001a0", "config=0x100001ea0" },
						  divide_zen,
						  .has_sibling = true };

static const struct topdown_method neoverse_method = { { ARM_SLOTS, "br_mis_pred" }, divide_arm };
// The last event is STALL_FRONTEND_FLUSH, which the kernel does not list.
static const struct topdown_method neoverse_3_method = { { ARM_SLOTS, "config=0x8162" },
							 divide_arm };

// NULL if the kernel's list of events decides.
static const struct topdown_method *own_method(const struct machine *machine,
					       const struct core_pmu *pmu)
{
	switch (pmu->core->topdown) {
	case TOPDOWN_ZEN:
		return &zen_method;
	case TOPDOWN_NEOVERSE_V1:
	case TOPDOWN_NEOVERSE_2:
	case TOPDOWN_NEOVERSE_2_EARLY:
		return &neoverse_method;
	case TOPDOWN_NEOVERSE_3:
		return &neoverse_3_method;
	case TOPDOWN_AS_LISTED:
		break;
	}
	AUTO_FREE char *total =
		machine_source_file(machine, "%s/events/topdown-total-slots", pmu->name);
	return total && strstr(total, "any=1") ? &skylake_thread_method : NULL;
}

static bool try_method(const struct machine *machine, const struct core_pmu *pmu,
		       const struct topdown_method *method, struct topdown_plan *plan)
{
	plan->method = method;
	plan->has_sibling = method->has_sibling;
	for (size_t i = 0; i < TOPDOWN_MAX_EVENTS && method->events[i]; i++) {
		if (!sysfs_event_encode(machine, pmu->name, method->events[i], &plan->codes[i]))
			return false;
		plan->scales[i] = sysfs_event_scale(machine, pmu->name, method->events[i]);
		plan->event_count = i + 1;
	}
	return plan->slots || !method->needs_slots;
}

bool topdown_choose(const struct machine *machine, const struct core_pmu *pmu,
		    struct topdown_plan *out)
{
	AUTO_FREE char *listed = machine_source_file(machine, "%s/caps/slots", pmu->name);
	*out = (struct topdown_plan){ .core = pmu->core,
				      .slots = pmu->core->slots ?: strtoul(listed ?: "", NULL, 0) };
	const struct topdown_method *own = own_method(machine, pmu);
	if (own)
		return try_method(machine, pmu, own, out);
	for (size_t i = 0; i < COUNT_OF(listed_methods); i++)
		if (try_method(machine, pmu, &listed_methods[i], out))
			return true;
	return false;
}

// Tries event 0 with the events from `first` to before `end`.
static struct trial_result try_group(const struct topdown_plan *plan, const struct core_pmu *pmu,
				     trial_function *try, size_t first, size_t end)
{
	struct trial trial = { pmu, { plan->codes[0] }, 1, plan->modes };
	for (size_t event = first; event < end; event++)
		trial.codes[trial.count++] = plan->codes[event];
	return try(&trial);
}

// The kernel refuses a group that the core could never hold with EINVAL. One that does not fit
// beside its watchdog opens, and never runs.
const char *topdown_group(const struct machine *machine, const struct core_pmu *pmu,
			  trial_function *try, struct topdown_plan *plan)
{
	static const struct event_choice of_cores = { .is_of_cores = true };
	int os_code = try_group(plan, pmu, try, 0, 0).os_code;
	if (counter_is_forbidden(os_code)) {
		plan->modes = MODES_USER;
		os_code = try_group(plan, pmu, try, 0, 0).os_code;
	}
	if (os_code)
		return counter_obstacle(machine, &of_cores, plan->modes, os_code);
	for (size_t first = 1; first < plan->event_count;) {
		size_t end = plan->event_count;
		struct trial_result result;
		while (!(result = try_group(plan, pmu, try, first, end)).ran && end > first + 1)
			end--;
		if (result.os_code && result.os_code != EINVAL)
			return counter_obstacle(machine, &of_cores, plan->modes, result.os_code);
		if (!result.ran)
			return "it needs two free counters, and the CPU has fewer. The kernel's watchdog or another profiler may hold some";
		plan->counters[plan->counter_count++] = 0;
		while (first < end)
			plan->counters[plan->counter_count++] = first++;
	}
	return NULL;
}

bool topdown_add_slots(const struct topdown_plan *plan, const uint64_t *counts,
		       double slots[SLOT_USE_COUNT])
{
	// Groups that take turns run for different times. Their counts of event 0 say how
	// different.
	double scaled[TOPDOWN_MAX_EVENTS] = { 0 };
	double to_first_group = 1;
	for (size_t i = 0; i < plan->counter_count; i++) {
		size_t event = plan->counters[i];
		if (!event && !counts[i])
			return false;
		if (!event)
			to_first_group = (double)counts[0] / (double)counts[i];
		scaled[event] = (double)counts[i] * to_first_group * plan->scales[event];
	}
	double found[SLOT_USE_COUNT] = { 0 };
	plan->method->divide(plan, scaled, found);
	// A difference of counts can come out a little below zero.
	for (size_t use = 0; use < SLOT_USE_COUNT; use++)
		slots[use] += MAX(found[use], 0);
	return true;
}
