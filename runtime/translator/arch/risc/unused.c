// What the engine asks of every architecture, and these two have no need for.
#include "translator/engine/access_replay.h"
#include "translator/engine/arch.h"

// The scratch registers are stolen for good, and each copy of an instruction finds the program's
// values for itself.

void arch_emit_unspill(struct code *code)
{
	(void)code;
}

uint8_t arch_emit_lend(const struct instruction *instruction)
{
	(void)instruction;
	return 0;
}

void arch_emit_reclaim(struct code *code)
{
	(void)code;
}

// Added code changes no flag.

void arch_emit_hold_flags(void)
{
}

void arch_emit_release_flags(bool are_dead)
{
	(void)are_dead;
}

void arch_release_flags(struct thread *thread)
{
	(void)thread;
}

// No instruction is REPEATED, a COUNTED_JUMP or a TRANSACTION, and none needs a guard.

void arch_emit_before_repeat(void)
{
	__builtin_trap();
}

void arch_emit_add_iterations(const struct probe *at, uint32_t offset)
{
	(void)at;
	(void)offset;
	__builtin_trap();
}

uint64_t arch_completed_iterations(const struct thread *thread)
{
	(void)thread;
	__builtin_trap();
}

uint8_t *arch_emit_skip_unless_taken(const struct instruction *branch)
{
	(void)branch;
	__builtin_trap();
}

void arch_emit_abort(void)
{
	__builtin_trap();
}

void arch_emit_guard(uint32_t block, int index)
{
	(void)block;
	(void)index;
	__builtin_trap();
}

const char arch_guard_obstacle[] = "";

// The simulator interprets every record.

void arch_start_replay(replay_handler *handler)
{
	(void)handler;
}

uint32_t arch_add_replay(const struct replay *replay)
{
	(void)replay;
	return 0;
}

const uint64_t *arch_replay(struct replay_state *state, const uint64_t *record)
{
	(void)state;
	return record;
}
