// The state of one thread of the program. It lies in the thread's shared slot, where GS points.
#pragma once

#include <signal.h>

#include "translator/shared.h"

enum reg {
	RAX,
	RCX,
	RDX,
	RBX,
	RSP,
	RBP,
	RSI,
	RDI,
	R8,
	R9,
	R10,
	R11,
	R12,
	R13,
	R14,
	R15,
	REGISTER_COUNT
};

enum { SIGNAL_COUNT = 64 };

// As the kernel takes it.
struct signal_action {
	uint64_t handler, flags, restorer, mask;
};

// A signal that has been caught, and waits for a moment at which the program can see it.
struct caught_signal {
	siginfo_t info;
	uint64_t mask; // the program's, when it came
	uint64_t error, trap, fault_address;
	bool is_fault;
};

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): sear reads the first cache lines
struct thread {
	struct wire_thread wire;
	// While the translator runs, the program's registers are here.
	uint64_t registers[REGISTER_COUNT];
	uint64_t flags;
	struct thread *self;
	uint64_t own_stack; // its top
	uint64_t resume_at; // in the cache
	uint32_t exit;	    // why it left the cache: the offset of a struct exit, or 0
	volatile uint32_t pending;

	// For the code in the cache.
	_Alignas(64) uint64_t spilled_rcx;
	uint64_t spilled_rdx, spilled_other;
	uint64_t target; // of an indirect branch that leaves the cache
	uint64_t rcx_before_repeat, stack_at_call;
	uint32_t site;	    // of the call or jump under way
	uint32_t completed; // instructions of a block that is left in its middle
	void (*leave_cache)(void);

	uint64_t rip; // where the program goes on
	uint32_t slot, stack_index;
	bool is_stepping;
	struct caught_signal caught;
	struct host_position {
		uint32_t block;
		uint8_t completed; // instructions
		bool is_counted, has_begun;
	} interrupted;
	// The mask that a call such as ppoll had in force when a signal ended it.
	bool has_waiting_mask;
	uint64_t waiting_mask;
	stack_t signal_stack;
	uint64_t postponed_signals;
	// The kernel writes these in the calls that hold and release signals, so they tell a
	// handler exactly whether it came between the two.
	volatile uint64_t mask_at_hold, mask_at_release;
	bool starts_without_calls, parent_frees_stack, children_have_foreign_pids;
	// For the hermetic clock.
	uint64_t events_summed, counted_by_events, told_to_clock;
	struct signal_action *actions; // by signal number

	// Only a process that shares its memory but not its handlers uses these.
	struct signal_action own_actions[SIGNAL_COUNT + 1];
	// For an exec. It is not copied to a child.
	const char *environment[(WIRE_RING_OFFSET - 4 * PAGE_SIZE) / sizeof(char *)];
};

static inline struct thread *current_thread(void)
{
	struct thread *thread;
	__asm__ volatile("mov %%gs:%c1, %0" : "=r"(thread) : "i"(THREAD_SELF) : "memory");
	return thread;
}

// A fresh slot, as a copy of `parent` if there is one. NULL if all slots are taken.
struct thread *thread_new(const struct thread *parent, uint32_t image);
void thread_give_stack(struct thread *thread);
void thread_free_stack(uint32_t stack_index);
// After a fork, only the calling thread's stack is in use.
void thread_free_other_stacks(const struct thread *thread);
// A thread is away while it waits in the kernel, and once it detaches. It then uses no translation,
// and changes nothing that the translator keeps for the process.
void thread_set_away(const struct thread *thread, bool is_away);
bool threads_are_all_away(void);
// Makes it the calling thread's. Signals must be held.
void thread_adopt(struct thread *thread);
void thread_update_name(struct thread *thread);
// Ends the calling thread with SYS_exit or SYS_exit_group. Signals must be held.
_Noreturn void thread_exit(struct thread *thread, long call, long status);

// Sets the registers as a system call leaves them.
void thread_return_from_call(struct thread *thread, long result);
