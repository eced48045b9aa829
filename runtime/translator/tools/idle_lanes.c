// For rooflines: counts the lanes that each masked vector instruction leaves out, and all
// those of a scalable one.
#include "translator/engine/arch.h"

static bool start(void)
{
	return shared->counts_idle_lanes;
}

static void count_idle_lanes(const struct probe *at)
{
	uint64_t address = at->instruction->address;
	uint32_t mask = arch_find_mask(at->instruction);
	const struct vm_area *area = mask ? vm_area_at(address) : NULL;
	if (!area || !area->module)
		return;
	uint32_t index = shared->masked_count++;
	if (index >= WIRE_MAX_MASKED)
		return;
	shared->masked[index] = code_place_of(area, address);
	arch_emit_add_idle_lanes(at, mask, IN_SLOT(lanes) + index * sizeof(struct wire_lanes));
}

const struct tool idle_lanes_tool = { .start = start, .instruction = count_idle_lanes };
