// Makes room in a tree of contexts that is full.
#pragma once

#include "translator/engine/thread.h"

// It changes all ids but those in the frames, and overwrites each context's `next`. `scratch` has
// room for a number for each context.
void contexts_thin(struct thread *thread, uint32_t *scratch);
