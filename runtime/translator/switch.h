// The passages between the cache, the translator and the kernel, which switch.S implements.
#pragma once

#include "translator/thread.h"

// Jumped to with all of the program's registers live. It calls dispatch() and resumes.
void leave_cache(void);
// The same from the thread's saved registers.
_Noreturn void run_thread(void);
// Between these two, going back to the first does no harm.
extern const char resume_start[], resume_end[];

// Makes a call for the program, or returns RESULT_RESTART if a signal is pending. A handler that
// finds the thread between the first two labels, both included, sends it to the third.
long program_call(long number, const uint64_t arguments[6]);
extern const char program_call_start[], program_call_instruction[], program_call_restart[];

// clone() onto the child's own stack, where it runs begin_clone().
long clone_thread(uint64_t flags, uint64_t stack, uint64_t parent_tid, uint64_t child_tid,
		  uint64_t tls, struct thread *child);
_Noreturn void free_stack_and_exit(_Atomic bool *stack_used, long call, long status);
void return_from_signal(void);

// The last five are what iretq takes, which sets the flags, the stack and rip at once.
struct native_state {
	uint64_t registers[REGISTER_COUNT];
	uint64_t rip, code_segment, flags, rsp, stack_segment;
};
_Noreturn void run_natively(const struct native_state *state);

// Writes an event whose subject is the block at this address.
void dispatch_log_entry(struct thread *thread, uint32_t site, uint64_t address);

// What switch.S calls. The second returns where to go on in the cache.
_Noreturn void start(uint64_t *kernel_stack);
uint64_t dispatch(struct thread *thread);
_Noreturn void begin_clone(struct thread *thread);
