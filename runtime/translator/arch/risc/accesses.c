// The addresses and masks of instructions, for the simulation and for rooflines.
#include "translator/arch/risc/emit.h"
#include "translator/engine/access_log.h"

static _Noreturn void refuse_accesses(void)
{
	shared->start_error = -1;
	refuse("the translator follows memory accesses on x86-64 only");
}

int arch_memory_accesses(const struct instruction *instruction,
			 struct memory_access accesses[MAX_MEMORY_ACCESSES])
{
	(void)instruction;
	(void)accesses;
	refuse_accesses();
}

void arch_emit_save_address(const struct probe *at, const struct memory_access *access,
			    uint32_t offset)
{
	(void)at;
	(void)access;
	(void)offset;
	refuse_accesses();
}

uint32_t arch_find_mask(const struct instruction *instruction)
{
	(void)instruction;
	refuse_accesses();
}

void arch_emit_add_idle_lanes(const struct probe *at, uint32_t handle, uint32_t offset)
{
	(void)at;
	(void)handle;
	(void)offset;
	refuse_accesses();
}

void arch_plan_accesses(const struct basic_block *decoded, int first, struct access_plan *plan)
{
	(void)decoded;
	(void)first;
	(void)plan;
	refuse_accesses();
}

void arch_emit_access_record(const struct probe *at, uint32_t offset, uint32_t tag,
			     const struct access_plan *plan, tool_callback *when_full)
{
	(void)at;
	(void)offset;
	(void)tag;
	(void)plan;
	(void)when_full;
	refuse_accesses();
}

bool arch_repeats_backwards(const struct thread *thread)
{
	(void)thread;
	return false;
}
