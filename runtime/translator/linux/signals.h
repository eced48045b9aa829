// The program's signal handlers. The kernel calls the translator's, which brings the thread to
// a boundary between two of the program's instructions; the program's then runs translated.
#pragma once

#include "translator/engine/thread.h"

// Takes over the actions that the process started with.
void signals_start(struct thread *thread);
// For the child of a fork, whose parent may have kept its actions in its slot.
void signals_keep_after_fork(struct thread *thread);

// Blocks the signals that could reach the translator's handler, and leaves the program's mask in
// thread->mask_at_hold. Fails if a signal must be delivered first.
bool signals_hold(struct thread *thread);
// For a new thread, which cannot tell the handler anything before it has its own slot.
void signals_hold_ignored_too(void);
void signals_release(struct thread *thread, uint64_t mask);

// Gives the program's actions to the kernel. The translator's lock must be held.
void signals_hand_over(const struct thread *thread);

// These take and return what the kernel's calls do.
long signal_set_action(struct thread *thread, uint64_t number, uint64_t action, uint64_t old_action,
		       uint64_t mask_size);
long signal_return(struct thread *thread);
