// Rebuilds the stacks of allocations, of which the runtime sends only the frames that have changed.
#pragma once

#include "collect/trace/session.h"

// `addresses` are the new return addresses, from the innermost. Returns the id of the stack.
uint32_t heap_stack_add(struct session *session, struct traced_thread *thread,
			union trace_stack stack, const uint64_t *addresses, size_t count);
