// What the Linux side of both architectures shares, and what each adds to it.
#pragma once

#include "translator/linux/abi.h"

// Whether any of the program's code has vector instructions whose state a system call destroys.
// Until then the translator leaves those registers alone, as their first use has a cost.
extern _Atomic bool vectors_are_used;

// Called by the context switch.
void vectors_leave_cache(struct thread *thread);
void vectors_enter_cache(const struct thread *thread);

// In each architecture's abi.c. After a flush, it keeps other cores from running what they had
// fetched before.
void abi_discard_prefetched_code(void);

// In each architecture's switch.S.
void vectors_save(void *to);
void vectors_restore(const void *from);
// In bytes.
uint64_t vector_length(void);
// rt_sigreturn, with this stack pointer.
_Noreturn void return_through_frame(uint64_t frame);

// In each architecture's signal_frame.c.
uint64_t context_stack_pointer(const struct signal_context *context);
const stack_t *context_signal_stack(const struct signal_context *context);
// A frame with the thread's registers and thread->caught.
size_t signal_frame_size(const struct thread *thread);
void signal_frame_write(const struct thread *thread, uint64_t address);
// Sets the registers that point into the frame, and clears what a handler starts without.
void signal_frame_enter(struct thread *thread, uint64_t address);
