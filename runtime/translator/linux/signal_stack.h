// The program's alternate signal stack. The kernel knows only the translator's.
#pragma once

#include "translator/engine/thread.h"

#define DISARMS_ITSELF (1U << 31) // SS_AUTODISARM

// With the flags that say whether it is disabled or in use.
stack_t signal_stack_describe(const struct thread *thread);
long signal_stack_change(struct thread *thread, stack_t stack);
// As sigaltstack does.
long signal_set_stack(struct thread *thread, uint64_t stack, uint64_t old_stack);
