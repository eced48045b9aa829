// The dispatcher finishes whatever made a thread leave the cache, and finds where it goes on.
#pragma once

#include "translator/engine/thread.h"

// The context switch calls it. Returns an address in the cache.
uint64_t dispatch(struct thread *thread);
