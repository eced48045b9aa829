// What the process does that feeds a program's standard input through a pipe; see input_replay.h.
// Both return when the input has ended, or no process is left that could read it.
#pragma once

// Its descriptors, after sear's own standard input. When sear ends its side of the socket
// RELAY_CONTROL, the relay brings the input and the copy up to date, and then sends a byte or ends.
enum { RELAY_PROGRAM = 1, RELAY_COPY, RELAY_CONTROL };

// Takes from the input only what the program reads, and appends that to the copy. If the copy
// fails, it loses its permissions, which tells sear.
void relay_and_copy_input(void);
// Feeds the copy instead.
void relay_copy(void);
