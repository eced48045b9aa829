// Finishes whatever made a thread leave the cache, and finds where it goes on.
#include <sys/mman.h>

#include "translator/cpu.h"
#include "translator/detach.h"
#include "translator/events.h"
#include "translator/hermetic.h"
#include "translator/leaves.h"
#include "translator/signals.h"
#include "translator/source.h"
#include "translator/switch.h"
#include "translator/syscalls.h"
#include "translator/translate.h"

static uint32_t find_block(uint64_t address, enum entrance entrance)
{
	translator_lock();
	uint32_t block = translate(address, entrance);
	translator_unlock();
	return block;
}

void dispatch_log_entry(struct thread *thread, uint32_t site, uint64_t address)
{
	event_add_now(thread, site, find_block(address, DIRECT));
}

static void follow_link(struct thread *thread, uint32_t id)
{
	const struct link *link = &links[id];
	thread->rip = link->target;
	translator_lock();
	uint32_t block = translate(link->target, link->site ? DIRECT_LOGGED : DIRECT);
	if (block)
		link_connect(id, block);
	translator_unlock();
	if (link->site)
		event_add_now(thread, link->site, block);
}

static void follow_miss(struct thread *thread, enum entrance table)
{
	thread->rip = thread->target;
	uint32_t block = find_block(thread->target, table);
	if (entrance_is_logged(table, block))
		event_add_now(thread, table == FROM_RETURN ? RETURN_TO_FUNCTION_SITE : thread->site,
			      block);
}

// Counts the instructions of a block that were completed, in place of all or none.
static void stop_inside(struct thread *thread, struct host_position position)
{
	const struct block *block = &blocks[position.block];
	thread->rip = block->address;
	for (int i = 0; i < position.completed; i++)
		thread->rip += block_marks(position.block)[i].size;
	if (position.is_counted)
		event_notice(thread, WIRE_UNDO, position.block, block_weight(position.block));
	for (int i = 0; i < block->earlier_rounds && !position.is_counted; i++)
		event_add_now(thread, wire_site(WIRE_BLOCK, position.block, block->length), 0);
	// It goes on in the function itself, whose return is an event.
	uint32_t call = position.block - block->after_call;
	if (block->after_call)
		event_add(thread, wire_site(WIRE_CALL, call, blocks[call].length),
			  wire_clock(&thread->wire), call + 1,
			  blocks[call].notes_stack ? thread->stack_at_call
						   : thread->registers[RSP]);
	if (position.completed) {
		translator_lock();
		uint32_t prefix = block_prefix(position.block, position.completed);
		translator_unlock();
		event_add_now(thread, wire_site(WIRE_BLOCK, prefix, position.completed), 0);
	}
	if (block->last_kind == REPEATED && position.has_begun &&
	    position.completed == block->length - 1)
		event_add(thread, wire_site(WIRE_REPEAT, position.block, 0),
			  thread->rcx_before_repeat - thread->registers[RCX], 0, 0);
}

// Why the translator can neither copy such an instruction nor carry it out, or NULL.
static const char *obstacle(enum instruction_kind kind)
{
	switch (kind) {
	case USES_GS:
		return USES_GS_REASON;
	case FAR_BRANCH:
		return "it makes a far jump, call or return";
	case SYSTEM_CALL_32:
		return "it makes a 32-bit system call";
	default:
		return NULL;
	}
}

static void carry_out_last(struct thread *thread, uint32_t id)
{
	const struct block *block = &blocks[id];
	enum instruction_kind kind = block->last_kind;
	if (kind == UNWINDING_JUMP) {
		thread->rip = thread->target;
		dispatch_log_entry(thread, wire_site(WIRE_UNWIND, id, block->length),
				   thread->target);
		return;
	}
	if (obstacle(kind)) {
		stop_inside(thread, (struct host_position){ id, block->length - 1 });
		detach_because(obstacle(kind));
		return;
	}
	thread->rip = block->address + block->size;
	if (kind == MARK_END)
		event_notice(thread, WIRE_MARK_END, id, 0);
	event_add_now(thread, wire_site(WIRE_BLOCK, id, block->length), 0);
	switch (kind) {
	case SYSTEM_CALL:
		if (!syscall_for_program(thread))
			stop_inside(thread, (struct host_position){ id, block->length - 1,
								    .is_counted = true });
		break;
	case CPUID:
		cpu_identify(thread->registers);
		break;
	case XGETBV:
		cpu_read_features(thread->registers);
		break;
	case RDTSC:
	case RDTSCP:
		hermetic_read_time_stamp(thread, kind == RDTSCP);
		break;
	case MARK_BEGIN:
		event_notice(thread, WIRE_MARK_BEGIN, id, 0);
		break;
	default:
		break;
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
		thread->rip = blocks[number].address;
		break;
	case EXIT_REPEATED:
		thread->rip = blocks[number].address + blocks[number].size;
		break;
	case EXIT_NO_ROOM:
		thread->rip = blocks[number].address;
		event_add_now(thread, wire_site(WIRE_BLOCK, 0, 0), 0);
		break;
	case EXIT_CHANGED:
		thread->rip = blocks[number].address;
		translator_lock();
		block_invalidate(number);
		translator_unlock();
		break;
	case EXIT_SPECIAL:
		carry_out_last(thread, number);
		break;
	case EXIT_DIVERTED:
		stop_inside(thread, (struct host_position){ number, blocks[number].length - 1,
							    .is_counted = true });
		break;
	case EXIT_TRAP_FLAG:
		stop_inside(thread, (struct host_position){
					    number, thread->completed,
					    thread->completed >= blocks[number].counted_before });
		detach_because(SINGLE_STEP_REASON);
		break;
	case EXIT_PROBED:
		stop_inside(thread, (struct host_position){ number, blocks[number].length - 1 });
		translator_lock();
		leaves_note_target(thread->rip, thread->target);
		block_invalidate(number);
		translator_unlock();
		break;
	case EXIT_INTERRUPTED:
		stop_inside(thread, thread->interrupted);
		break;
	}
}

// Raises what the CPU would have, had it fetched the instruction.
static void fail_to_fetch(struct thread *thread)
{
	struct source source = { 0 };
	translator_lock();
	enum decode_result result = source_read(thread->rip, &source);
	uint64_t address =
		thread->rip + regions_accessible_size(thread->rip, MAX_INSTRUCTION_SIZE, PROT_EXEC);
	bool is_mapped = region_at(address);
	translator_unlock();
	if (result == CUT_SHORT) {
		signal_raise_fault(thread, SIGSEGV, is_mapped ? SEGV_ACCERR : SEGV_MAPERR, address);
	} else if (result == UNKNOWN_BYTES) {
		remark("%s ran bytes that Zydis knows as no instruction, and got SIGILL. If the CPU knows them, choose an older one with --cpu.",
		       program_path);
		signal_raise_fault(thread, SIGILL, ILL_ILLOPN, thread->rip);
	}
}

uint64_t dispatch(struct thread *thread)
{
	uint32_t exit = thread->exit;
	thread->exit = EXIT_NONE;
	if (exit && events_are_at_segment_end(thread))
		events_turn_segment(thread);
	finish_exit(thread, exit % (1 << EXIT_KIND_BITS), exit >> EXIT_KIND_BITS);
	for (;;) {
		if (thread->pending)
			signal_deliver(thread);
		uint32_t block = find_block(thread->rip, DIRECT);
		if (block)
			return (uint64_t)cache + blocks[block].body;
		if (is_detaching)
			detach_thread(thread);
		else
			fail_to_fetch(thread);
	}
}
