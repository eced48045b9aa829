// The timer's signal has a stack of its own in each thread, as the thread's stack may have no room
// for it: in a coroutine, or at the end of a deep recursion.
//
// The kernel knows one signal stack for each thread, and that stays ours. One that the program sets
// may be small, or long since freed, so we only remember it. It is used when the program's own
// handler asks for it, as it would be without sear.
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <ucontext.h>

// A handler of the program that asks for a signal stack runs on ours if it has set up none.
enum { SIGNAL_STACK_SIZE = 1 << 20 };

typedef void signal_handler(int, siginfo_t *, void *);

// Returns whether the thread can take the timer's signal.
bool signal_stack_begin(char *memory);
// Returns whether the memory is free again.
bool signal_stack_end(void);

// These take the context of a signal that the kernel has just delivered.
bool signal_stack_was_in_use(const ucontext_t *context);
// After a handler has left the program's stack by longjmp, has this signal's return bring ours
// back.
void signal_stack_recover(ucontext_t *context);
bool signal_stack_must_change(const ucontext_t *context);
void signal_stack_run_on_programs(signal_handler *handler, int number, siginfo_t *info,
				  void *context);
