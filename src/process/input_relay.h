// The relay is a process that feeds a program's standard input through a pipe; see input_replay.h.
#pragma once

#include <stdbool.h>

// The relay's descriptors; 0 is sear's own standard input. When sear shuts down its side of the
// socket RELAY_CONTROL, the relay brings the input and the copy up to date. It then sends a byte if
// it stays, or else ends.
enum { RELAY_PROGRAM = 1, RELAY_COPY, RELAY_CONTROL };

// Feeds the program what the copy holds. With `reads_on`, the real input follows: the relay takes
// from it only what the program reads, and appends that to the copy. If a write to the copy fails,
// the relay tells sear by clearing the file's permissions. Returns when all is fed, or when no
// process is left that could read it.
void relay_input(bool reads_on);
