// What sear does with signals while it runs programs, which get the settings that it began with.
#pragma once

#include <signal.h>
#include <stdbool.h>

#include "base/error.h"

// From now on a closed pipe or a file too large is an error, and not a signal.
void signals_survive_failed_writes(void);
// The same, and no signal but SIGKILL ends sear any more: each waits for the next child. They are
// blocked for that, all but SIGCHLD and the stop signals, so call it before starting any thread.
void signals_hold(void);
// After that, passes them on to this child. Call it with every signal blocked.
struct error *signals_pass_to(pid_t child, char *const *command);
// Call it before the child's pid can become another's.
void signals_forget_child(void);
// For a forked child.
void signals_restore(void);

// Whether someone has asked us to end, other than by Ctrl+C, since signals_hold(). Ask between
// children.
bool signals_asked_to_end(void);
// The same, but Ctrl+C counts too.
bool signals_interrupted(void);

// A shell goes on with its script after Ctrl+C unless the command has died of it. So sear dies of
// SIGINT here if that has killed a child, or came when there was none to handle it.
void signals_die_if_interrupted(void);
void signals_note_death_by_sigint(void);
// The first process of a container has no default actions. This makes the usual signals end it.
void signals_end_init_too(void);
