// Finds the program's state in a thread that a signal has stopped somewhere in the cache.
//
// The PC map knows it at the start of each of the program's instructions. From anywhere else, the
// thread first goes on to such a place, with a copy of one instruction at a time.
#pragma once

#include "translator/engine/thread.h"

// For a thread with `stopped_at`. Returns the code of its next step, or 0 if it needs no more. Then
// either it has taken an exit, or *stop says where it stands, and is otherwise left alone.
uint64_t recovery_step(struct thread *thread, struct interruption *stop);
