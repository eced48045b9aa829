// Finds the blocks that nothing points to in a process that is about to exit. As for LeakSanitizer,
// the roots are its globals, thread-local data, stacks and registers, and any aligned word that
// points into a block reaches it.
#pragma once

#include "collect/trace/session.h"

// Answers TRACE_ASK_LEAKS by setting `left_as` in the blocks of the process. It leaves them as they
// are if it cannot see all that may point to them.
void lost_blocks_find(struct session *session, const struct trace_mailbox *request);
