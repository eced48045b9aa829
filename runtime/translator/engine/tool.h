// What a tool can hook. docs/translator.md shows where the code of each hook lands.
//
// A hook that takes a struct probe runs while code is translated, with the translator's lock held.
// It emits code through the operations of arch.h, and that code runs whenever the program passes
// the place. A hook that takes a thread runs in the dispatcher, on that thread, without the lock.
// Any hook may be NULL. Tools are called in the order of tools/list.h.
#pragma once

#include "translator/engine/basic_block.h"
#include "translator/engine/blocks.h"
#include "translator/engine/cache.h"

// A place in translated code where a tool may add its own.
struct probe {
	struct code *code;
	uint32_t block;
	const struct instruction
		*instruction; // that the hook is about; NULL for `block` and `entry`
	uint8_t runs;	      // of the block, for each time that this place is passed
	bool flags_are_dead;
	uint8_t dead_register; // or NO_REGISTER
};

// One memory operand. That of a repeated instruction is its first iteration's, even if it has none.
struct memory_access {
	uint16_t size; // in bytes, whatever a mask leaves out
	bool reads, writes;
	bool has_address; // for arch_emit_save_address(); a gather, for one, has several
	struct address_form form;
};

enum arrival {
	ARRIVED_BY_BRANCH,   // a call or a jump, whose hook has run
	ARRIVED_BY_RETURN,   // to the start of a function
	ARRIVED_BY_UNWIND,   // a jump that loaded the stack pointer, as longjmp's does
	ARRIVED_FROM_SYSTEM, // at the start of a program, a thread or a signal handler
	ARRIVED_AT_RESTORER, // before a handler starts: the block is the code that it will return
			     // to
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
	// In the entry stub of the block that a call or a tail call leads to.
	void (*entry)(const struct probe *at, enum arrival arrival);
	// In place of `entry`, when the dispatcher takes the thread there. `from` is the block that
	// unwound, or else 0. `block` is 0 if no code lies there.
	void (*dispatched_entry)(struct thread *thread, uint32_t block, enum arrival arrival,
				 uint32_t from);
	// Whether small functions may be inlined, so that the five hooks above miss their calls. A
	// tool that has one of those and lacks this says no.
	bool (*allows_inlining)(void);

	// The dispatcher is about to carry out the block's last instruction, such as a system call.
	void (*emulation)(struct thread *thread, uint32_t block);
	// The thread leaves a block before its end, and goes on in a new one. Here a tool takes
	// back what it assumed of the whole block. Once all have, `partial_block` accounts for what
	// ran.
	void (*interruption)(struct thread *thread, const struct interruption *stop);
	void (*partial_block)(struct thread *thread, const struct interruption *stop);

	// A segment of the ring is full, and its events may soon be overwritten.
	void (*segment_end)(struct thread *thread);
	// The thread exits or detaches. One that is killed, or runs exec, gets no such call.
	void (*thread_end)(struct thread *thread);
	// All that the thread has completed, for the hermetic clock. One tool of a run provides it.
	uint64_t (*count_instructions)(struct thread *thread);
};

// For `start`: zeroed memory in every thread. Returns its offset, which is what the operations of
// arch.h and thread_memory() take.
uint32_t tool_reserve(size_t size);

static inline void *thread_memory(struct thread *thread, uint32_t offset)
{
	return (char *)thread + offset;
}

// The rest is for the engine.

enum { MAX_TOOLS = 16 };

// Those that this run wants, and what they agree on.
extern struct active_tools {
	const struct tool *list[MAX_TOOLS + 1]; // up to a NULL
	bool allow_batching, allow_inlining, watch_instructions, watch_memory;
} tools;

// `all` ends with NULL.
void tools_start(const struct tool *const *all);
void tools_end_thread(struct thread *thread);
uint64_t tools_count_instructions(struct thread *thread);

#define CALL_HOOKS(hook, ...)                                                    \
	do {                                                                     \
		for (const struct tool *const *each = tools.list; *each; each++) \
			if ((*each)->hook)                                       \
				(*each)->hook(__VA_ARGS__);                      \
	} while (0)

// One at which every register and flag may be live.
static inline struct probe probe_in(struct code *code, uint32_t block,
				    const struct instruction *instruction)
{
	return (struct probe){ code, block, instruction, .runs = 1, .dead_register = NO_REGISTER };
}
