// Keeps the shadow stack right through all that the code of edges leaves to the dispatcher: the
// linker's stubs, cycles of tail calls, longjmp and exceptions, signals and coroutines.
//
// The thread's registers are as they are after the branch. These take the lock if they need it.
// Where a return address stays in a register, it is said to lie at the stack pointer of its call.
#pragma once

#include "translator/engine/edges.h"

// Along an edge whose site ends in a call, or in a jump out of its function.
void flow_branch(struct thread *thread, uint32_t edge);
// The same for a call whose return address lies at `stack`.
void flow_call(struct thread *thread, uint32_t edge, uint32_t stack);
// To thread->pc, from a return address that lay at `stack`. `site` may be 0 if it is not known.
void flow_return(struct thread *thread, uint32_t site, uint32_t stack);
// To thread->pc, by an UNWINDING_JUMP.
void flow_unwind(struct thread *thread, uint32_t site);

// The start of a program or a thread, at thread->pc.
void flow_start(struct thread *thread);
// A jump there from the first function starts the program.
void flow_expect_program(uint64_t entry);
// Into a handler, at thread->pc, and out of its restorer.
void flow_signal(struct thread *thread, uint64_t restorer);
void flow_signal_return(struct thread *thread);
