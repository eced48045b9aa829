// A process that does what the translator cannot follow goes on natively, and uncounted. Each of
// its threads leaves for good when it next comes to dispatch().
#pragma once

#include "translator/engine/thread.h"

// Starts that, and tells the user. The reason speaks of the program as "it". The translator's lock
// must be held.
void detach_process(const char *reason);
// The same for a caller without the lock. It returns RESULT_RESTART, for a call to be made
// natively.
long detach_because(const char *reason);

// Once this is set, nothing is translated and no translation is entered.
extern _Atomic bool is_detaching;
// That of the first call.
extern const char *detach_reason;
