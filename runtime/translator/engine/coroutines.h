// The calls of coroutines that wait. Any thread may resume one. These take the lock.
#pragma once

#include "translator/engine/thread.h"

// It is known by where the last frame's return address lies.
void coroutine_park(struct thread *thread, const struct wire_frame *first,
		    const struct wire_frame *last);
// Opens its calls again, inside those of the thread. Returns false if there is no such coroutine.
bool coroutine_resume(struct thread *thread, uint32_t stack);
// The same for one that was parked by a call that returns to thread->pc. Its stack may have been
// moved, as Go's are, so the return addresses on the stack must bear out its calls.
bool coroutine_resume_anywhere(struct thread *thread, uint64_t stack);
// The same for the one that this thread has parked last, if one of its calls has this stack.
bool coroutine_resume_after_panic(struct thread *thread, uint32_t stack);
