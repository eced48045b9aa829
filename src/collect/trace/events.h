// Reads the threads' rings.
#pragma once

#include "collect/trace/session.h"

// Takes all that the thread has written. `is_last` also looks behind an event that was never
// filled.
void events_read(struct session *session, struct traced_thread *thread, bool is_last);
// The same for all threads of a process, or with 0 of all processes.
void events_read_process(struct session *session, uint32_t process);
