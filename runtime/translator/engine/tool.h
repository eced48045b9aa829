// What a tool can hook. docs/translator.md shows where the code of each hook lands.
//
// A hook that takes a struct probe runs while code is translated, with the translator's lock held.
// It emits code through the operations of arch.h, and that code runs whenever the program passes
// the place. A hook that takes a thread runs in the dispatcher, on that thread, without the lock.
// Any hook may be NULL. Tools are called in the order of tools/list.h, and backwards for
// `dispatched_exit`.
#pragma once

#include "translator/engine/basic_block.h"
#include "translator/engine/blocks.h"
#include "translator/engine/cache.h"
#include "translator/engine/edges.h"

// A place in translated code where a tool may add its own.
struct probe {
	struct code *code;
	uint32_t block;
	const struct instruction
		*instruction; // that the hook is about; NULL for `block`, `entry` and `exit`
	uint8_t runs;	      // of the block, for each time that this place is passed
	bool flags_are_dead;
	uint8_t dead_register;		   // or NO_REGISTER
	const struct basic_block *decoded; // that holds the instruction, in `instruction`
};

// One memory operand. That of a repeated instruction is its first iteration's, even if it has none.
struct memory_access {
	uint16_t size; // in bytes, whatever a mask leaves out; of a scalable vector, one lane's
	bool reads, writes;
	bool has_address; // for arch_emit_save_address(); a gather, for one, has several
	struct address_form form;
};

struct tool {
	// Says whether this run wants the tool, and sets it up. Without this hook, all runs do.
	bool (*start)(void);
	// A block has got its id, and is about to be translated.
	void (*new_block)(uint32_t block, const struct basic_block *decoded);

	// Before the first instruction of each block, unless `batches_blocks` is set.
	void (*block)(const struct probe *at);
	// The `block` hook only adds up. If that is so of all tools, the engine moves their code to
	// where it is cheapest in the block, and runs it once for several rounds of a short loop.
	bool batches_blocks;
	// Before each instruction, and then for each of its memory operands.
	void (*instruction)(const struct probe *at);
	void (*memory_access)(const struct probe *at, const struct memory_access *access);
	// After the last iteration of a repeated instruction.
	void (*repeat)(const struct probe *at);

	// Once the return address is in place.
	void (*call)(const struct probe *at);
	// On the way from one function into another, other than by a call or a return. That
	// includes all indirect jumps: one was a tail call if an entry follows.
	void (*tail_call)(const struct probe *at);
	// Before the return address is taken.
	void (*ret)(const struct probe *at);

	// A frame is pushed on the shadow stack, or popped, by the code of an edge. `call` is as in
	// struct wire_frame.
	void (*entry)(const struct probe *at, uint32_t call);
	void (*exit)(const struct probe *at, uint32_t call);
	// The same by the dispatcher. The frame is thread->top.
	void (*dispatched_entry)(struct thread *thread);
	void (*dispatched_exit)(struct thread *thread);
	// Before that, if the block has made a call.
	void (*dispatched_call)(struct thread *thread, uint32_t block);
	// A call that gets no frame: a tail call back into its chain, or a call that is too deep.
	void (*reentry)(const struct probe *at, uint32_t edge);
	void (*dispatched_reentry)(struct thread *thread, uint32_t edge);
	// Whether all calls of the function at this place should go through the dispatcher.
	bool (*watches_function)(code_place entry);
	// Frames above `kept` are about to be popped. The dispatcher always says so. Code in the
	// cache does from thread->deadline on, which one tool of a run may set.
	void (*catch_up)(struct thread *thread, const struct wire_frame *kept);
	// Whether small functions may be inlined, so that the hooks for calls miss theirs. A tool
	// that has one of those and lacks this says no.
	bool (*allows_inlining)(void);

	// The dispatcher is about to carry out the block's last instruction, such as a system call.
	void (*emulation)(struct thread *thread, uint32_t block);
	// The thread leaves a block before its end, and goes on in a new one. Here a tool takes
	// back what it assumed of the whole block. Once all have, `partial_block` accounts for what
	// ran.
	void (*interruption)(struct thread *thread, const struct interruption *stop);
	void (*partial_block)(struct thread *thread, const struct interruption *stop);

	// The translator's own work begins, or ends: all that it does outside the cache, but for
	// the program's system calls. A thread starts in that state.
	void (*overhead)(struct thread *thread, bool begins);

	// Before a thread has any frame. The first of a program has no maker. One that is forked
	// goes on to open its maker's calls again.
	void (*thread_start)(struct thread *thread, struct thread *maker, bool is_forked);
	// The thread exits or detaches. One that is killed, or runs exec, gets no such call.
	void (*thread_end)(struct thread *thread);
};

// For `start`: zeroed memory in every thread. Returns its offset, which is what the operations of
// arch.h and thread_memory() take.
uint32_t tool_reserve(size_t size);

// In any hook that takes a probe: has the dispatcher call the function with the probe's block, and
// come back. In `instruction` and `memory_access` the function may not use thread->now or ->top.
typedef void tool_callback(struct thread *thread, uint32_t block);
void tool_emit_callback(const struct probe *at, tool_callback *function);

// The rest is for the engine.

enum { MAX_TOOLS = 16 };

// Those that this run wants, and what they agree on.
extern struct active_tools {
	const struct tool *list[MAX_TOOLS + 1]; // up to a NULL
	size_t count;
	bool watch_overhead;
	bool allow_batching, allow_inlining, watch_instructions, watch_memory, watch_jumps;
} tools;

// `all` ends with NULL.
void tools_start(const struct tool *const *all);
void tools_end_thread(struct thread *thread);
void tools_exit_frame(struct thread *thread);
bool tools_watch_function(code_place entry);
// Returns where the thread goes on, in the cache.
uint32_t tools_call_back(struct thread *thread, uint32_t number);

#define CALL_HOOKS(hook, ...)                                                    \
	do {                                                                     \
		for (const struct tool *const *each = tools.list; *each; each++) \
			if ((*each)->hook)                                       \
				(*each)->hook(__VA_ARGS__);                      \
	} while (0)

// Returns the state from before.
static inline bool tools_set_overhead(struct thread *thread, bool is_overhead)
{
	bool was_overhead = thread->is_overhead;
	thread->is_overhead = is_overhead;
	if (tools.watch_overhead && was_overhead != is_overhead)
		CALL_HOOKS(overhead, thread, is_overhead);
	return was_overhead;
}

// One at which every register and flag may be live.
static inline struct probe probe_in(struct code *code, uint32_t block,
				    const struct instruction *instruction)
{
	return (struct probe){ code, block, instruction, .runs = 1, .dead_register = NO_REGISTER };
}
