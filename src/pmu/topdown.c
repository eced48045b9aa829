#include "pmu/topdown.h"

#include "pmu/sysfs_events.h"

struct topdown_method {
	const char *events[TOPDOWN_MAX_EVENTS]; // as sysfs spells them
	bool needs_slots;
	void (*divide)(const struct topdown_plan *plan, const double *counts, double *slots);
};

// The last four events count the four uses.
static void divide_directly(const struct topdown_plan *plan, const double *counts, double *slots)
{
	memcpy(slots, counts + plan->count - SLOTS_SIBLING, SLOTS_SIBLING * sizeof(*slots));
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

static void divide_arm(const struct topdown_plan *plan, const double *counts, double *slots)
{
	enum { CYCLES, ISSUED, RETIRED, STALLED, FRONTEND, BACKEND, MISPREDICTED };
	enum topdown_flavour flavour = plan->core->topdown;
	double excess = flavour == TOPDOWN_NEOVERSE_2_EARLY ? counts[CYCLES] : 0;
	double busy = plan->slots * counts[CYCLES] - (counts[STALLED] - excess);
	double kept = counts[ISSUED] > 0 ? counts[RETIRED] / counts[ISSUED] : 0;
	double flushed = flavour == TOPDOWN_AS_LISTED ? 0 : counts[MISPREDICTED] * plan->slots;
	slots[SLOTS_RETIRING] = kept * busy;
	slots[SLOTS_BAD_SPECULATION] = (1 - kept) * busy + 4 * flushed;
	slots[SLOTS_FRONTEND] = counts[FRONTEND] - excess - flushed;
	slots[SLOTS_BACKEND] = counts[BACKEND] - 3 * flushed;
}

#define FOUR_USES "topdown-retiring", "topdown-bad-spec", "topdown-fe-bound", "topdown-be-bound"

static const struct topdown_method listed_methods[] = {
	// The first three rows are Intel's big cores since Ice Lake, its small cores, which have no
	// `slots` event, and its cores before Ice Lake. The last is Arm's.
	{ { "slots", FOUR_USES }, false, divide_directly },
	{ { FOUR_USES }, false, divide_directly },
	{ { "topdown-total-slots", "topdown-slots-issued", "topdown-slots-retired",
	    "topdown-fetch-bubbles", "topdown-recovery-bubbles" },
	  false,
	  divide_skylake },
	{ { "cpu_cycles", "op_spec", "op_retired", "stall_slot", "stall_slot_frontend",
	    "stall_slot_backend", "br_mis_pred" },
	  true,
	  divide_arm },
};

static const struct topdown_method zen_method = { { "config=0x76", "config=0x7aa", "config=0xc1",
						    "config=0x1000001a0", "config=0x100001ea0" },
						  true,
						  divide_zen };

static bool try_method(const struct machine *machine, const struct core_pmu *pmu,
		       const struct topdown_method *method, struct topdown_plan *plan)
{
	plan->method = method;
	for (plan->count = 0; plan->count < TOPDOWN_MAX_EVENTS && method->events[plan->count];
	     plan->count++) {
		const char *name = method->events[plan->count];
		if (!sysfs_event_encode(machine, pmu->name, name, &plan->codes[plan->count]))
			return false;
		plan->scales[plan->count] = sysfs_event_scale(machine, pmu->name, name);
	}
	return plan->slots || !method->needs_slots;
}

bool topdown_choose(const struct machine *machine, const struct core_pmu *pmu,
		    struct topdown_plan *out)
{
	AUTO_FREE char *listed = machine_source_file(machine, "%s/caps/slots", pmu->name);
	*out = (struct topdown_plan){ .core = pmu->core,
				      .slots = pmu->core->slots ?: strtoul(listed ?: "", NULL, 0) };
	if (pmu->core->topdown == TOPDOWN_ZEN)
		return try_method(machine, pmu, &zen_method, out);
	for (size_t i = 0; i < COUNT_OF(listed_methods); i++)
		if (try_method(machine, pmu, &listed_methods[i], out))
			return true;
	return false;
}

void topdown_add_slots(const struct topdown_plan *plan, const uint64_t *counts,
		       double slots[SLOT_USE_COUNT])
{
	double scaled[TOPDOWN_MAX_EVENTS] = { 0 };
	for (size_t i = 0; i < plan->count; i++)
		scaled[i] = (double)counts[i] * plan->scales[i];
	double found[SLOT_USE_COUNT] = { 0 };
	plan->method->divide(plan, scaled, found);
	// A difference of counts can come out a little below zero.
	for (size_t use = 0; use < SLOT_USE_COUNT; use++)
		slots[use] += MAX(found[use], 0);
}
