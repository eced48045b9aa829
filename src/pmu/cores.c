#include "pmu/cores.h"

#include "base/memory.h"

static const struct core_event amd_events[] = {
	{ "llc_references", CONFIG_GENERIC, "L2 cache requests; this CPU's cores cannot count L3" },
	{ "llc_misses", CONFIG_GENERIC, "L2 cache misses, which L3 may still serve" },
	{ 0 },
};

static const struct core_event x60_events[] = {
	{ "llc_references", 0xb8, "L2 cache accesses (l2_access), the last level here" },
	{ "llc_misses", 0xb9, "L2 cache misses (l2_miss), the last level here" },
	{ "stalled_cycles_frontend", 0x03, "Waiting for code" },
	{ "stalled_cycles_backend", 0x04, "Waiting for data or a unit" },
	{ "m_mode_cycle", 0x20, "Cycles in firmware" },
	{ "s_mode_cycle", 0x21, "Cycles in the kernel" },
	{ "u_mode_cycle", 0x22, "Cycles in user mode" },
	{ "l2_access", 0xb8, "L2 cache accesses" },
	{ "l2_miss", 0xb9, "L2 cache misses" },
	{ "l1d_access", 0xaa, "L1 data cache accesses" },
	{ "l1d_miss", 0xab, "L1 data cache misses" },
	{ "l1i_access", 0x0c, "L1 instruction cache accesses" },
	{ "l1i_miss", 0x0b, "L1 instruction cache misses" },
	{ "conditional_branches", 0x01, "Conditional branches" },
	{ "conditional_branch_misses", 0x02, "Mispredicted conditional branches" },
	{ "indirect_branches", 0x3e, "Indirect branches" },
	{ "indirect_branch_misses", 0x42, "Mispredicted indirect branches" },
	{ "pipeline_flushes", 0x3f, "Flushes of the pipeline" },
	{ "load_instructions", 0x2d, "Load instructions" },
	{ "store_instructions", 0x2c, "Store instructions" },
	{ "fp_instructions", 0x2b, "Floating-point instructions" },
	{ "vector_instructions", 0x3b, "Vector instructions" },
	{ 0 },
};

static const struct core_event u7_events[] = {
	{ "branches", 0x4000, "Conditional branches only" },
	{ "branch_misses", 0x2001, "Branches whose direction was mispredicted" },
	{ "dcache_misses", 0x202, "L1 data cache misses, and accesses to devices" },
	{ 0 },
};

#define AMD(family, last_family, model, last_model) \
	ISA_X86, VENDOR_AMD, family, last_family, model, last_model, .events = amd_events
#define MIDR(implementer, part) ISA_ARM, implementer, 0, 0, part, part
#define ARM(part) MIDR(0x41, part)
#define RISCV(vendor, architecture) ISA_RISCV, vendor, 0, 0, architecture, architecture

// The first row that matches counts.
static const struct core cores[] = {
	{ "AMD Zen 4", AMD(0x19, 0x19, 0x10, 0x1f), .topdown = TOPDOWN_ZEN, .slots = 6 },
	{ "AMD Zen 4", AMD(0x19, 0x19, 0x60, 0xaf), .topdown = TOPDOWN_ZEN, .slots = 6 },
	{ "AMD Zen 3", AMD(0x19, 0x19, 0x00, 0xff) },
	{ "AMD Zen 5", AMD(0x1a, 0x1a, 0x00, 0x2f), .topdown = TOPDOWN_ZEN, .slots = 8 },
	{ "AMD Zen 5", AMD(0x1a, 0x1a, 0x40, 0x4f), .topdown = TOPDOWN_ZEN, .slots = 8 },
	{ "AMD Zen 5", AMD(0x1a, 0x1a, 0x60, 0x7f), .topdown = TOPDOWN_ZEN, .slots = 8 },
	{ "AMD Zen 6", AMD(0x1a, 0x1a, 0x00, 0xff), .topdown = TOPDOWN_ZEN, .slots = 8 },
	{ "AMD Zen or Zen 2", AMD(0x17, 0x18, 0x00, 0xff) },
	{ "AMD", AMD(0x00, 0xff, 0x00, 0xff) },
	{ "Arm Neoverse N1", ARM(0xd0c) },
	{ "Arm Neoverse V1", ARM(0xd40), .topdown = TOPDOWN_NEOVERSE_V1, .slots = 8 },
	{ "Arm Neoverse N2", ARM(0xd49), .revisions_below = 0x03,
	  .topdown = TOPDOWN_NEOVERSE_2_EARLY, .slots = 5 },
	{ "Arm Neoverse N2", ARM(0xd49), .topdown = TOPDOWN_NEOVERSE_2, .slots = 5 },
	{ "Arm Neoverse V2", ARM(0xd4f), .topdown = TOPDOWN_NEOVERSE_2, .slots = 8 },
	{ "Azure Cobalt 100", MIDR(0x6d, 0xd49), .revisions_below = 0x03,
	  .topdown = TOPDOWN_NEOVERSE_2_EARLY, .slots = 5 },
	{ "Azure Cobalt 100", MIDR(0x6d, 0xd49), .topdown = TOPDOWN_NEOVERSE_2, .slots = 5 },
	{ "Arm Neoverse N3", ARM(0xd8e), .topdown = TOPDOWN_NEOVERSE_3, .slots = 5 },
	{ "Arm Neoverse V3", ARM(0xd84), .topdown = TOPDOWN_NEOVERSE_3, .slots = 10 },
	{ "Arm Neoverse V3AE", ARM(0xd83), .topdown = TOPDOWN_NEOVERSE_3, .slots = 10 },
	{ "Arm Cortex-A725", ARM(0xd87), .topdown = TOPDOWN_NEOVERSE_3, .slots = 5 },
	{ "Arm Cortex-X925", ARM(0xd85), .topdown = TOPDOWN_NEOVERSE_3, .slots = 10 },
	{ "Apple", ISA_ARM, 0x61, 0, 0, 0x000, 0xfff, .cannot_count_guests = true },
	{ "SpacemiT X60", RISCV(0x710, 0x8000000058000001), .events = x60_events,
	  .cannot_interrupt = true, .user_mode_leader = "u_mode_cycle" },
	{ "SiFive 7 series", RISCV(0x489, 0x8000000000000007), .events = u7_events,
	  .cannot_interrupt = true },
};

static bool matches(const struct core *core, const struct cpu_id *id)
{
	return core->isa == id->isa && core->vendor == id->vendor &&
	       id->family >= core->first_family && id->family <= core->last_family &&
	       id->model >= core->first_model && id->model <= core->last_model &&
	       (!core->revisions_below || id->revision < core->revisions_below);
}

const struct core *core_for(const struct cpu_id *id)
{
	static const struct core unknown = { 0 };
	for (size_t i = 0; i < COUNT_OF(cores); i++)
		if (matches(&cores[i], id))
			return &cores[i];
	return &unknown;
}
