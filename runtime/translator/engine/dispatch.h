// The dispatcher finishes whatever made a thread leave the cache, and finds where it goes on.
#pragma once

#include "translator/engine/tool.h"

// The context switch calls it. Returns an address in the cache.
uint64_t dispatch(struct thread *thread);
// Tells the tools that the thread enters the code at this address. See `dispatched_entry`.
void dispatch_enter(struct thread *thread, uint64_t address, enum arrival arrival, uint32_t from);
