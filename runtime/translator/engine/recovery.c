#include "translator/engine/recovery.h"

#include "translator/engine/arch.h"

// By the index of a thread's stack: its room among the cold code.
static uint32_t step_places[WIRE_MAX_THREADS];

static uint64_t emit_step(const struct thread *thread)
{
	uint32_t *place = &step_places[thread->stack_index];
	if (!*place) {
		cache_check_room();
		*place = code_offset(&cold);
		cold.at += MAX_STEP_SIZE;
	}
	struct code code = { cache + *place };
	return arch_emit_step(&code, thread->stopped_at) ? (uint64_t)cache + *place : 0;
}

uint64_t recovery_step(struct thread *thread, struct interruption *stop)
{
	struct interruption position;
	struct pc_entry entry;
	translator_lock();
	bool is_known = blocks_locate(thread->stopped_at, thread->has_faulted, &position, &entry);
	uint64_t step = is_known || thread->has_faulted ? 0 : emit_step(thread);
	translator_unlock();
	thread->is_stepping = step;
	if (step)
		return step;
	if (is_known) {
		arch_recover_registers(thread, entry);
		*stop = position;
	} else if (thread->has_faulted) {
		refuse("its code was unmapped while it ran");
	}
	thread->stopped_at = 0;
	thread->has_faulted = false;
	return 0;
}
