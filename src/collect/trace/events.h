// Reads the threads' rings.
#pragma once

#include "collect/trace/session.h"

// Reads all events that the thread has written. With `is_last`, it also reads past an event that
// was claimed but never filled. A flight recorder is read only then.
void events_read(struct session *session, struct traced_thread *thread, bool is_last);
// The same for all threads of a process, or with 0 of all processes.
void events_read_process(struct session *session, uint32_t process);
