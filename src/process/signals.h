// What sear does with signals while it runs programs, which get the settings that it began with.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

// From now on a closed pipe or a file too large is an error, and not a signal.
void signals_survive_failed_writes(void);
// The same, and signals that ask us to end go to this child instead.
void signals_pass_to(pid_t child);
// Call it before the child's pid can become another's.
void signals_forget_child(void);
// For a forked child.
void signals_restore(void);

// Whether someone has asked us to end, other than by Ctrl+C, since the first child.
bool signals_asked_to_end(void);
// The same, but Ctrl+C counts too.
bool signals_interrupted(void);
