// The frame that a signal handler finds on its stack, laid out as the kernel does, and the
// program's alternate stack.
#pragma once

#include <sys/ucontext.h>

#include "translator/thread.h"

// What the program is told that a frame needs.
enum { SIGNAL_FRAME_ROOM = 3632 };

struct kernel_context {
	uint64_t flags, link;
	stack_t stack;
	uint64_t registers[NGREG];
	uint64_t vectors;
	uint64_t reserved[8];
	uint64_t mask;
};

uint64_t *context_register(struct kernel_context *context, enum reg reg);

// Saves the thread's registers and thread->caught, and sets them up for the handler.
bool signal_frame_push(struct thread *thread, const struct signal_action *action);
// Restores what the frame now holds.
bool signal_frame_pop(struct thread *thread, uint64_t *mask);

// As sigaltstack does.
long signal_set_stack(struct thread *thread, uint64_t stack, uint64_t old_stack);
