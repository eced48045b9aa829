// Ends the sampling of a process that is about to make it dangerous: a seccomp filter could kill
// the process for the system calls of our handler, and without that handler our signal is fatal.
#pragma once

#include <stdbool.h>

// If so, the runtime must make no system call.
bool sandbox_is_entered(void);
