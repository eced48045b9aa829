// What linux/ asks of an architecture: context switches, the conventions of system calls, and
// signal frames.
#pragma once

#include "translator/engine/thread.h"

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

// clone() onto the child's own stack, where it runs begin_clone(). The last three arguments of the
// call are passed on as they are.
long clone_thread(uint64_t flags, uint64_t stack, uint64_t third, uint64_t fourth, uint64_t fifth,
		  struct thread *child);
_Noreturn void free_stack_and_exit(_Atomic bool *stack_used, long call, long status);
void return_from_signal(void);

// Makes current_thread() give this one.
bool abi_set_current_thread(struct thread *thread);
// Sets the registers that a program starts with, apart from its stack pointer.
void abi_reset_registers(struct thread *thread);
// Goes on at thread->pc outside of the cache, for good, with this signal mask. It gives up the
// slot.
_Noreturn void abi_run_natively(struct thread *thread, uint64_t mask);
// For a child that clone() gives a thread pointer.
void abi_set_thread_pointer(struct thread *child, uint64_t value);

// Returns the number of the system call that the thread is making.
long abi_read_system_call(const struct thread *thread, uint64_t arguments[6]);
// Sets the registers as a system call leaves them.
void abi_set_result(struct thread *thread, long result);
// Makes a call that only this architecture has. Returns false for any other.
bool abi_system_call(long number, const uint64_t arguments[6], long *result);

// What the kernel gives the translator's handler. A change takes effect when that returns.
struct signal_context;

// The handler's first step. Returns false if the signal needs nothing more.
bool context_accept(struct signal_context *context, int number, const siginfo_t *info);
uint64_t *context_pc(struct signal_context *context);
uint64_t *context_mask(struct signal_context *context);
bool context_is_on_signal_stack(const struct signal_context *context);
struct trap_state context_trap(const struct signal_context *context);
// Goes back to resume_start.
void context_restart_resume(struct signal_context *context);

// What the CPU would report, had it failed to fetch an instruction with this signal.
struct trap_state abi_fetch_trap(int number, int code, uint64_t address);
// The code that returns from a signal, within this part of memory, or 0.
uint64_t abi_find_restorer(uint64_t start, uint64_t size);
// Saves the thread's registers and thread->caught, and sets them up for the handler.
bool signal_frame_push(struct thread *thread, const struct signal_action *action);
// Restores what the frame now holds.
bool signal_frame_pop(struct thread *thread, uint64_t *mask);
