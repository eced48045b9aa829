// What the process does that feeds a program's standard input through a pipe; see input_replay.h.
#pragma once

#include <stdbool.h>

// Its descriptors, after sear's own standard input. When sear ends its side of the socket
// RELAY_CONTROL, the relay brings the input and the copy up to date, and then sends a byte or ends.
enum { RELAY_PROGRAM = 1, RELAY_COPY, RELAY_CONTROL };

// Feeds what the copy holds. With `reads_on` the input follows, of which it takes only what the
// program reads, and appends that to the copy. If the copy fails, it loses its permissions, which
// tells sear. Returns when all is fed, or no process is left that could read it.
void relay_input(bool reads_on);
