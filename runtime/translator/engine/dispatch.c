#include "translator/engine/dispatch.h"

#include <sys/mman.h>

#include "translator/engine/arch.h"
#include "translator/engine/detach.h"
#include "translator/engine/inlining.h"
#include "translator/engine/os.h"
#include "translator/engine/ring.h"
#include "translator/engine/translate.h"

static uint32_t find_block(uint64_t address, enum entry_kind kind)
{
	translator_lock();
	uint32_t block = translate(address, kind);
	translator_unlock();
	return block;
}

void dispatch_enter(struct thread *thread, uint64_t address, enum arrival arrival, uint32_t from)
{
	uint32_t block = find_block(address, DIRECT);
	CALL_HOOKS(dispatched_entry, thread, block, arrival, from);
}

static void follow_link(struct thread *thread, uint32_t id)
{
	const struct link *link = &links[id];
	thread->pc = link->target;
	translator_lock();
	uint32_t block = translate(link->target, link->is_entry ? DIRECT_ENTRY : DIRECT);
	if (block)
		link_connect(id, block);
	translator_unlock();
	if (link->is_entry)
		CALL_HOOKS(dispatched_entry, thread, block, ARRIVED_BY_BRANCH, 0);
}

static void follow_miss(struct thread *thread, enum entry_kind table)
{
	thread->pc = thread->target;
	uint32_t block = find_block(thread->target, table);
	enum arrival arrival = table == FROM_RETURN ? ARRIVED_BY_RETURN : ARRIVED_BY_BRANCH;
	if (enters_function(table, block))
		CALL_HOOKS(dispatched_entry, thread, block, arrival, 0);
}

// The thread goes on at the first instruction that it has not completed.
static void interrupt(struct thread *thread, struct interruption stop)
{
	thread->pc = blocks[stop.block].address;
	for (int i = 0; i < stop.completed; i++)
		thread->pc += block_pc_map(stop.block)[i].size;
	CALL_HOOKS(interruption, thread, &stop);
	CALL_HOOKS(partial_block, thread, &stop);
}

// An exit before the block's last instruction could run, but after the code of its hooks.
static struct interruption before_last(uint32_t id)
{
	return (struct interruption){ id, blocks[id].length - 1, .passed_probe = true,
				      .passed_hooks = true };
}

static void carry_out_last(struct thread *thread, uint32_t id)
{
	const struct block *block = &blocks[id];
	uint8_t kind = block->last_kind;
	if (kind == UNWINDING_JUMP) {
		thread->pc = thread->target;
		dispatch_enter(thread, thread->target, ARRIVED_BY_UNWIND, id);
		return;
	}
	if (kind >= FIRST_ARCH_KIND && arch_obstacle(kind)) {
		interrupt(thread, before_last(id));
		detach_because(arch_obstacle(kind));
		return;
	}
	thread->pc = block->address + block->size;
	CALL_HOOKS(emulation, thread, id);
	if (kind >= FIRST_ARCH_KIND) {
		arch_emulate(thread, kind);
	} else if (kind == SYSTEM_CALL && !os_system_call(thread)) {
		struct interruption stop = before_last(id);
		stop.was_emulating = true;
		interrupt(thread, stop);
	}
}

static void finish_exit(struct thread *thread, enum exit_kind kind, uint32_t number)
{
	switch (kind) {
	case EXIT_NONE:
		break;
	case EXIT_LINK:
		follow_link(thread, number);
		break;
	case EXIT_MISS:
		follow_miss(thread, number);
		break;
	case EXIT_ENTERED:
		thread->pc = blocks[number].address;
		break;
	case EXIT_REPEATED:
		thread->pc = blocks[number].address + blocks[number].size;
		break;
	case EXIT_NO_ROOM:
		thread->pc = blocks[number].address;
		ring_skip(thread);
		break;
	case EXIT_CHANGED:
		thread->pc = blocks[number].address;
		translator_lock();
		block_invalidate(number);
		translator_unlock();
		break;
	case EXIT_SPECIAL:
		carry_out_last(thread, number);
		break;
	case EXIT_DIVERTED:
		interrupt(thread, before_last(number));
		break;
	case EXIT_GUARD:
		interrupt(thread,
			  (struct interruption){ number, thread->completed,
						 .passed_probe = thread->completed >=
								 blocks[number].probe_before });
		detach_because(arch_guard_obstacle);
		break;
	case EXIT_FIRST_CALL:
		interrupt(thread, before_last(number));
		translator_lock();
		inlining_note_target(thread->pc, thread->target);
		block_invalidate(number);
		translator_unlock();
		break;
	case EXIT_INTERRUPTED:
		interrupt(thread, thread->interrupted);
		break;
	}
}

// Raises what the CPU would have, had it fetched the instruction.
static void fail_to_fetch(struct thread *thread)
{
	struct basic_block decoded = { 0 };
	translator_lock();
	enum decode_result result = basic_block_decode(thread->pc, &decoded);
	uint64_t address =
		thread->pc + vm_areas_accessible_size(thread->pc, MAX_INSTRUCTION_SIZE, PROT_EXEC);
	bool is_mapped = vm_area_at(address);
	translator_unlock();
	if (result == CUT_SHORT) {
		os_raise_fault(thread, SIGSEGV, is_mapped ? SEGV_ACCERR : SEGV_MAPERR, address);
	} else if (result == UNKNOWN_BYTES) {
		remark("%s ran bytes that Zydis knows as no instruction, and got SIGILL. If the CPU knows them, choose an older one with --cpu.",
		       program_path);
		os_raise_fault(thread, SIGILL, ILL_ILLOPN, thread->pc);
	}
}

uint64_t dispatch(struct thread *thread)
{
	uint32_t exit = thread->exit;
	thread->exit = EXIT_NONE;
	if (exit && ring_is_at_segment_end(thread))
		ring_turn_segment(thread);
	finish_exit(thread, exit % (1 << EXIT_KIND_BITS), exit >> EXIT_KIND_BITS);
	for (;;) {
		if (thread->pending)
			os_deliver_signal(thread);
		uint32_t block = find_block(thread->pc, DIRECT);
		if (block)
			return (uint64_t)cache + blocks[block].body;
		if (is_detaching)
			os_detach_thread(thread);
		else
			fail_to_fetch(thread);
	}
}
