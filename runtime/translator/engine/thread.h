// The state of one thread of the program. It lies in the thread's shared slot.
#pragma once

#include <signal.h>
#include <sys/resource.h>

#include "translator/base/shared.h"
#include "wire/counts.h"

enum { SIGNAL_COUNT = 64, MEMORY_LIMIT_COUNT = 2, RECENT_BLOCKS = 512 };

// No instruction counter gets there, and the two can be compared by the sign of their difference.
#define NO_DEADLINE INT64_MAX

// A signal that has been caught, and waits for a moment at which the program can see it.
struct caught_signal {
	siginfo_t info;
	uint64_t mask; // the program's, when it came
	struct trap_state trap;
	bool is_fault;
};

// Where in a block a thread stopped, between two of the program's instructions.
struct interruption {
	uint32_t block;
	uint8_t completed; // instructions
	bool has_begun;	   // it was stopped at the next instruction, and not on its way in
	bool passed_probe; // the code of the tools' `block` hooks has run
	bool passed_hooks; // so has that of the next instruction's own hooks, as when it faults
};

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): sear reads the first cache lines
struct thread {
	union {
		struct wire_thread wire;
		char room_for_wire[THREAD_REGISTERS];
	};
	// While the translator runs, the program's registers are here.
	uint64_t registers[REGISTER_COUNT];
	uint64_t flags;
	struct thread *self;
	uint64_t own_stack; // its top
	uint64_t resume_at; // in the cache
	uint32_t exit;	    // why it left the cache: an enum exit_kind and its number, or 0
	volatile uint32_t pending;
	// In the cache, these two live in the stolen registers.
	uint64_t now;		// the instruction counter
	struct wire_frame *top; // of the shadow stack
	// Where a signal has stopped it in the cache, or 0. See recovery.h.
	uint64_t stopped_at;
	bool is_stepping, has_faulted;

	// For the code in the cache.
	_Alignas(64) uint64_t scratch_slots[2]; // for the two scratch registers of branches
	uint64_t spill_slots[3];		// for others; arch/ says which is for what
	uint64_t parked[2]; // the stolen registers' values, while the program has those back
	uint64_t deadline;  // from this time on, a return calls the tools' `catch_up` hooks
	const struct wire_frame *deepest; // no recursive call gets a frame above this
	const struct edge *edges;
	// While a tail call along `edge` goes back to the frame `start`, which is otherwise NULL.
	struct {
		const struct wire_frame *start;
		uint64_t code; // that goes on once the frames above are popped
		uint32_t edge;
	} cycle;
	uint64_t target; // of an indirect branch that leaves the cache
	uint64_t count_before_repeat, stack_at_call;
	uint32_t detail; // of an exit, as its kind says, and otherwise 0
	void (*leave_cache)(void);
	struct arch_state arch;

	// Repeats from run to run, and differs between threads: a hash of its maker's, and of how
	// many threads and processes that had made before.
	uint64_t lineage, children;
	uint32_t last_parked; // the stack of the coroutine that it has left last
	uint64_t pc;	      // where the program goes on
	// By a hash of their address. Its low half is the tag, which spares a look at the wrong
	// block.
	struct recent_block {
		uint32_t id, tag;
	} recent_blocks[RECENT_BLOCKS];
	bool is_overhead; // see the tools' hook
	// NULL unless frames are being popped without a return. Those above this one belong to
	// coroutines, and may be opened again.
	const struct wire_frame *last_skipped;

	// For linux/.
	uint32_t slot, stack_index;
	struct caught_signal caught;
	// The mask that a call such as ppoll had in force when a signal ended it.
	bool has_waiting_mask;
	uint64_t waiting_mask;
	stack_t signal_stack;
	uint64_t postponed_signals;
	// The kernel writes these in the calls that hold and release signals, so they tell a
	// handler exactly whether it came between the two.
	volatile uint64_t mask_at_hold, mask_at_release;
	bool starts_without_calls, parent_frees_stack, children_have_foreign_pids;
	uint64_t hermetic_instructions; // those that the hermetic clock has advanced by
	struct signal_action *actions;	// by signal number

	// Only a process that shares its memory but not its handlers uses these.
	struct signal_action own_actions[SIGNAL_COUNT + 1];
	bool has_own_limits;
	struct rlimit own_limits[MEMORY_LIMIT_COUNT];
	// For an exec. It is not copied to a child.
	const char *environment[(offsetof(struct wire_slot, block_counts) - (16 << 10) -
				 sizeof(struct arch_state)) /
				sizeof(char *)];
};

// For code in the cache, which reaches the thread by such offsets.
#define IN_THREAD(field) offsetof(struct thread, field)
#define IN_SLOT(field) offsetof(struct wire_slot, field)

static inline struct wire_slot *slot_of(struct thread *thread)
{
	return wire_slot_of(&thread->wire);
}

// All that it has completed. It must be out of the cache.
static inline uint64_t thread_instructions(const struct thread *thread)
{
	return thread->now - WIRE_START_TIME;
}

static inline void *thread_memory(struct thread *thread, uint32_t offset)
{
	return (char *)thread + offset;
}
