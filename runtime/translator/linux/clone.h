// New threads and processes, each of which gets a slot of its own.
#pragma once

#include "translator/engine/thread.h"

// It takes and returns what the kernel's clone does. The child does not return.
long clone_for_program(struct thread *thread, const uint64_t arguments[6]);
// Where the child starts, on its own stack.
_Noreturn void begin_clone(struct thread *thread);
