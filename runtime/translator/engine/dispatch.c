#include "translator/engine/dispatch.h"

#include <sys/mman.h>

#include "translator/engine/arch.h"
#include "translator/engine/call_flow.h"
#include "translator/engine/detach.h"
#include "translator/engine/edge_code.h"
#include "translator/engine/indirect.h"
#include "translator/engine/inlining.h"
#include "translator/engine/links.h"
#include "translator/engine/os.h"
#include "translator/engine/recovery.h"
#include "translator/engine/shadow_stack.h"
#include "translator/engine/translate.h"

static void connect_link(uint32_t id)
{
	translator_lock();
	uint32_t block = links[id].site ? 0 : translate(links[id].target);
	if (links[id].site)
		edge_code_connect(id);
	else if (block)
		link_connect(id, block);
	translator_unlock();
}

// Some links are never connected, and need no lock once their edge is known.
static bool stays_open(const struct link *link)
{
	const struct edge *edge = &edges[link->edge];
	return blocks[edge->callee].is_valid &&
	       (edge->is_watched || blocks[link->site].place == WIRE_IN_STUB ||
		blocks[link->site].calls_scheduler);
}

static void follow_link(struct thread *thread, uint32_t id)
{
	thread->pc = links[id].target;
	if (!stays_open(&links[id]))
		connect_link(id);
	if (links[id].site)
		flow_branch(thread, links[id].edge);
}

// Its function is open, or the stub that it leads through has another target now.
static void follow_edge(struct thread *thread, uint32_t id)
{
	const struct edge *edge = &edges[id];
	if (edge->holds_flags)
		arch_release_flags(thread);
	bool is_open = *(uint32_t *)thread_memory(thread, function_state(edge->function));
	if (is_open && edge_lacks_recursive_code(id)) {
		translator_lock();
		edge_code_add_recursive(id);
		translator_unlock();
	} else if (!is_open) {
		connect_link(edge->link);
	}
	thread->pc = links[edge->link].target;
	flow_branch(thread, edge->via ?: id);
}

static bool is_function_start(uint64_t address)
{
	const struct vm_area *area = vm_area_at(address);
	struct code_range range = area ? code_range_at(area, address) : (struct code_range){ 0 };
	return range.is_function && !range.is_stubs && range.start == address;
}

static void follow_miss(struct thread *thread, uint32_t table)
{
	uint32_t site = indirect_site(thread, table);
	thread->pc = thread->target;
	translator_lock();
	bool leaves_function = block_ends_in_call(site) || is_function_start(thread->target);
	uint32_t link = is_detaching ? 0 : indirect_add_target(thread, table, leaves_function);
	uint32_t edge = !link && leaves_function ? edge_between(site, translate(thread->pc)) : 0;
	translator_unlock();
	thread->detail = 0;
	if (link)
		follow_link(thread, link);
	else if (edge)
		flow_branch(thread, edge);
}

// A pad is written when it is first needed, so that what follows the call lies right behind it.
static void add_pad(const struct wire_frame *frame)
{
	if (frame_lacks_pad(frame)) {
		translator_lock();
		edge_code_add_pad(frame);
		translator_unlock();
	}
}

// Returns the pad, if the thread has only come for its deadline.
static uint64_t follow_return(struct thread *thread, uint32_t site)
{
	uint32_t stack = thread->registers[STACK_POINTER];
	// It is no return, but a cycle of tail calls that has met a frame without a pad.
	if (thread->cycle.start) {
		thread->cycle.start = NULL;
		add_pad(thread->top);
		follow_edge(thread, thread->cycle.edge);
		return 0;
	}
	if (thread->top->stack == stack && !thread->detail) {
		const struct wire_frame *first = chain_start(thread->top);
		if (site && thread->top->pad != (uint64_t)cache + common_pad) {
			CALL_HOOKS(catch_up, thread, first - 1);
			return thread->top->pad;
		}
		for (const struct wire_frame *frame = thread->top; frame >= first; frame--)
			add_pad(frame);
	}
	arch_release_flags(thread);
	thread->pc = arch_take_return_address(thread, thread->detail);
	thread->detail = 0;
	flow_return(thread, site, stack);
	return 0;
}

// A thread that is interrupted in an inlined call goes on in the function itself, whose return
// looks for a frame.
static void open_inlined_call(struct thread *thread, uint32_t call)
{
	translator_lock();
	uint32_t edge = edge_between(call, call + 1);
	translator_unlock();
	flow_call(thread, edge,
		  blocks[call].notes_stack ? thread->stack_at_call
					   : thread->registers[STACK_POINTER]);
}

// The thread goes on at the first instruction that it has not completed.
static void interrupt(struct thread *thread, struct interruption stop)
{
	const struct block *block = &blocks[stop.block];
	thread->pc = block->address;
	for (int i = 0; i < stop.completed; i++)
		thread->pc += block_pc_map(stop.block)[i].size;
	if (stop.has_begun)
		thread->now -= (block->later_rounds + 1UL) * block->length;
	CALL_HOOKS(interruption, thread, &stop);
	if (block->inline_index)
		open_inlined_call(thread, stop.block - block->inline_index);
	thread->now += stop.completed;
	CALL_HOOKS(partial_block, thread, &stop);
}

// An exit before the block's last instruction could run, but after the code of its hooks.
static struct interruption before_last(uint32_t id)
{
	return (struct interruption){ id, blocks[id].length - 1, .has_begun = true,
				      .passed_probe = true, .passed_hooks = true };
}

static bool make_system_call(struct thread *thread)
{
	tools_set_overhead(thread, false);
	bool is_done = os_system_call(thread);
	tools_set_overhead(thread, true);
	return is_done;
}

static void carry_out_last(struct thread *thread, uint32_t id)
{
	const struct block *block = &blocks[id];
	uint8_t kind = block->last_kind;
	if (kind == UNWINDING_JUMP) {
		thread->pc = thread->target;
		flow_unwind(thread, id);
		return;
	}
	if (kind >= FIRST_ARCH_KIND && arch_obstacle(kind)) {
		interrupt(thread, before_last(id));
		detach_because(arch_obstacle(kind));
		return;
	}
	thread->pc = block->address + block->size;
	CALL_HOOKS(emulation, thread, id);
	if (kind >= FIRST_ARCH_KIND)
		arch_emulate(thread, kind);
	else if (kind != SYSTEM_CALL)
		thread->pc = arch_after_marker(thread->pc);
	else if (!make_system_call(thread))
		interrupt(thread, before_last(id));
}

// Returns the place in the cache where the thread goes on, or 0 if that is thread->pc.
static uint64_t finish_exit(struct thread *thread, enum exit_kind kind, uint32_t number)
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
	case EXIT_EDGE:
		follow_edge(thread, number);
		break;
	case EXIT_RETURN:
		return follow_return(thread, number);
	case EXIT_CALLBACK:
		return (uint64_t)cache + tools_call_back(thread, number);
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
			  (struct interruption){ number, thread->detail, .has_begun = true,
						 .passed_probe = thread->detail >=
								 blocks[number].probe_before });
		thread->detail = 0;
		detach_because(arch_guard_obstacle);
		break;
	case EXIT_FIRST_CALL:
		interrupt(thread, before_last(number));
		translator_lock();
		inlining_note_target(thread->pc, thread->target);
		block_invalidate(number);
		translator_unlock();
		break;
	}
	return 0;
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
	if (result == MISALIGNED) {
		os_raise_fault(thread, SIGBUS, BUS_ADRALN, thread->pc);
	} else if (result == CUT_SHORT) {
		os_raise_fault(thread, SIGSEGV, is_mapped ? SEGV_ACCERR : SEGV_MAPERR, address);
	} else if (result == UNKNOWN_BYTES) {
		remark("%s ran bytes that Zydis knows as no instruction, and got SIGILL. If the CPU knows them, choose an older one with --cpu.",
		       program_path);
		os_raise_fault(thread, SIGILL, ILL_ILLOPN, thread->pc);
	}
}

static uint64_t find_next_code(struct thread *thread)
{
	struct interruption stop = { 0 };
	uint64_t next = thread->stopped_at ? recovery_step(thread, &stop) : 0;
	if (next)
		return next;
	if (stop.block)
		interrupt(thread, stop);
	uint32_t exit = thread->exit;
	thread->exit = EXIT_NONE;
	next = finish_exit(thread, exit % (1 << EXIT_KIND_BITS), exit >> EXIT_KIND_BITS);
	if (next)
		return next;
	for (;;) {
		if (thread->pending)
			os_deliver_signal(thread);
		uint32_t block = find_block(thread, thread->pc);
		if (block)
			return (uint64_t)cache + blocks[block].body;
		if (is_detaching)
			os_detach_thread(thread);
		else
			fail_to_fetch(thread);
	}
}

uint64_t dispatch(struct thread *thread)
{
	tools_set_overhead(thread, true);
	uint64_t next = find_next_code(thread);
	if (arch_has_unflushed_code()) {
		translator_lock();
		arch_flush_code();
		translator_unlock();
	}
	tools_set_overhead(thread, false);
	return next;
}
