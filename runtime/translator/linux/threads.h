// Gives each thread of the program a slot in the shared memory, and a stack for the translator.
#pragma once

#include "translator/engine/thread.h"

// A fresh slot and stack, as a copy of `parent` if there is one. NULL if there is no room.
struct thread *thread_new(const struct thread *parent, uint32_t image);
// Another thread may then be mapped at the same address.
void thread_free_stack(uint32_t stack_index);
// After a fork, only the calling thread's stack is in use.
void thread_free_other_stacks(const struct thread *thread);
// A thread is away while it waits in the kernel, and once it detaches. It then uses no translation,
// and changes nothing that the translator keeps for the process.
void thread_set_away(struct thread *thread, bool is_away);
bool threads_are_all_away(void);
// Makes it the calling thread's. Signals must be held.
void thread_adopt(struct thread *thread);
// The thread that has given the kernel this stack for the translator's signal handler.
struct thread *thread_on_signal_stack(const stack_t *stack);
void thread_update_name(struct thread *thread);
// Ends the calling thread with SYS_exit or SYS_exit_group. Signals must be held.
_Noreturn void thread_exit(struct thread *thread, long call, long status);
