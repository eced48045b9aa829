#include "pmu/standard_events.h"

#include <ctype.h>

#define HARDWARE(name) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##name
#define SOFTWARE(name) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##name
#define READS(cache, result) \
	PERF_TYPE_HW_CACHE, PERF_COUNT_HW_CACHE_##cache | PERF_COUNT_HW_CACHE_RESULT_##result << 16

// Primes, so that samples do not keep step with a loop.
enum { FREQUENT = 500009, COMMON = 100003, RARE = 10007, FAULTS = 17 };

// clang-format off
const struct standard_event standard_events[] = {
	{ "cycles", "cpu_cycles", HARDWARE(CPU_CYCLES), "CPU cycles",
	  .on_arm = { { "cpu_cycles" }, { "cycles" } } },
	{ "instructions", NULL, HARDWARE(INSTRUCTIONS), "Instructions run", 2000003,
	  .on_arm = { { "inst_retired" }, { "instructions" } } },
	{ "llc_references", "cache_references", HARDWARE(CACHE_REFERENCES),
	  "Last-level cache requests", COMMON,
	  .on_arm = { { "ll_cache_rd", "Last-level cache reads" },
		      { "l3d_cache", "L3 cache accesses" },
		      { "l2d_cache", "L2 cache accesses, which may not be the last level" },
		      { "l1d_cache", "L1 data cache accesses; no later level counts here" } } },
	{ "llc_misses", "cache_misses", HARDWARE(CACHE_MISSES), "Last-level cache misses", RARE,
	  .on_arm = { { "ll_cache_miss_rd", "Last-level cache read misses" },
		      { "l3d_cache_refill", "L3 cache misses" },
		      { "l2d_cache_refill", "L2 cache misses, which may not be the last level" },
		      { "l1d_cache_refill", "L1 data cache misses; no later level counts here" } } },
	{ "branches", "branch_instructions", HARDWARE(BRANCH_INSTRUCTIONS), "Branches run",
	  FREQUENT,
	  .on_arm = { { "br_retired" }, { "pc_write_retired", "Jumps taken" } } },
	{ "branch_misses", NULL, HARDWARE(BRANCH_MISSES), "Wrong predictions", RARE,
	  .on_arm = { { "br_mis_pred_retired" },
		      { "br_mis_pred", "Mispredicted branches, speculative ones too" } } },
	{ "stalled_cycles_backend", "idle_cycles_backend", HARDWARE(STALLED_CYCLES_BACKEND),
	  "Waiting for data or a unit", FREQUENT,
	  .on_arm = { { "stall_backend" } } },
	{ "stalled_cycles_frontend", "idle_cycles_frontend", HARDWARE(STALLED_CYCLES_FRONTEND),
	  "Waiting for code", FREQUENT,
	  .on_arm = { { "stall_frontend" } } },
	{ "ref_cycles", NULL, HARDWARE(REF_CPU_CYCLES), "Cycles at a fixed frequency" },
	{ "l1_dcache_loads", NULL, READS(L1D, ACCESS), "L1 data cache reads", FREQUENT,
	  .on_arm = { { "l1d_cache", "L1 data cache reads and writes" } } },
	{ "l1_dcache_load_misses", NULL, READS(L1D, MISS), "L1 data cache read misses",
	  COMMON,
	  .on_arm = { { "l1d_cache_refill", "L1 data cache misses, of writes too" } } },
	{ "l1_icache_load_misses", NULL, READS(L1I, MISS), "L1 instruction cache misses", RARE,
	  .on_arm = { { "l1i_cache_refill" } } },
	{ "dtlb_load_misses", NULL, READS(DTLB, MISS), "Data TLB read misses", RARE,
	  .on_arm = { { "l1d_tlb_refill", "L1 data TLB misses, of writes too" } } },
	{ "itlb_load_misses", NULL, READS(ITLB, MISS), "Instruction TLB misses", RARE,
	  .on_arm = { { "l1i_tlb_refill", "L1 instruction TLB misses" } } },
	{ "cpu_clock", "task_clock", SOFTWARE(CPU_CLOCK), "Time on a CPU" },
	{ "cpu_migrations", "migrations", SOFTWARE(CPU_MIGRATIONS), "Changes of CPU", 1,
	  true },
	{ "page_faults", "faults", SOFTWARE(PAGE_FAULTS), "Page faults", FAULTS },
	{ "minor_faults", NULL, SOFTWARE(PAGE_FAULTS_MIN), "Page faults served from memory",
	  FAULTS },
	{ "major_faults", NULL, SOFTWARE(PAGE_FAULTS_MAJ), "Page faults that read a disk", 1 },
	{ "context_switches", "cs", SOFTWARE(CONTEXT_SWITCHES), "Times off a CPU",
	  1, true },
	{ 0 },
};
// clang-format on

static int folded(char c)
{
	return c == '-' ? '_' : tolower((uint8_t)c);
}

bool event_names_equal(const char *a, const char *b)
{
	for (; *a && folded(*a) == folded(*b); a++)
		b++;
	return !*a && !*b;
}

const struct standard_event *standard_event_named(const char *name)
{
	for (const struct standard_event *event = standard_events; event->name; event++)
		if (event_names_equal(name, event->name) ||
		    (event->alias && event_names_equal(name, event->alias)))
			return event;
	return NULL;
}
