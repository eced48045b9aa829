// Between contexts.c and block_log.c, which together keep contexts for each instruction.
#pragma once

#include "translator/engine/thread.h"

// The context of the instruction at this time, which may not lie before that of an earlier call.
// The result is valid until the next one.
uint32_t contexts_find(struct thread *thread, uint64_t time);
// Gives each block that has run since the last call to its context.
void block_log_drain(struct thread *thread);
