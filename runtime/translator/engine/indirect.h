// Indirect calls and jumps. The translator's lock guards all of it.
//
// A site jumps through a table, by the sum of its target and a salt of its own, to a chain of
// checks. No two sites of a table have one salt, so a check that finds its target also knows the
// site. A link follows it, and from there on the branch is like a direct one.
#pragma once

#include "translator/engine/thread.h"

// Keeps the program away from where the tables will be.
void indirect_start(void);
// For a target that has been loaded.
void emit_lookup(uint32_t site);
// The site that an EXIT_MISS came from. It needs no lock.
uint32_t indirect_site(const struct thread *thread, uint32_t table);
// Adds a check for the target, and returns its link. Returns 0 for a site that has no table.
uint32_t indirect_add_target(const struct thread *thread, uint32_t table, bool leaves_function);
