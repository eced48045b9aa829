// Whether a program is waiting for its input, as far as /proc shows it.
#pragma once

#include <stdbool.h>

// Looks at the threads of our process group, the only one that may read our terminal. True if one
// waits for the pipe of which `fd` is an end, in read(), poll(), select() or the like. Where the
// system call of a thread is hidden, any wait for a pipe or in poll() counts, since a program that
// is denied its input would hang.
bool input_is_awaited(int fd);
