// Follows a thread from one stack to another: coroutines, fibers and green threads.
//
// The runtime announces swapcontext(). Any other switch shows only in the stack pointer of the next
// event. A switch is certain when the thread leaves its own stack or comes back to it, and when it
// turns up at the innermost call of a stack that was left. The calls on the old stack are then
// suspended. One case is ambiguous: a call far below the last one on a coroutine's stack may belong
// to a new coroutine, or just follow a large frame. Such a call is recorded without its callers.
#pragma once

#include "collect/trace/session.h"

// Call it before shadow_stack_add() or shadow_stack_jump().
void stack_switch_detect(struct session *session, struct traced_thread *thread,
			 enum trace_kind kind, uint32_t function, uint32_t sp);

// The two halves of swapcontext(), joined by their token.
void stack_switch_suspend(struct session *session, struct traced_thread *thread, uint64_t token);
void stack_switch_resume(struct session *session, struct traced_thread *thread, uint64_t token);

// A forked child goes on in the calls that were open in its parent.
void stack_switch_save_for_fork(struct session *session, const struct traced_thread *thread,
				uint64_t token);
void stack_switch_inherit(struct session *session, struct traced_thread *thread, uint64_t token);
