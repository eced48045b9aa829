// What sear does with signals while it runs programs. Those get the signal settings that sear was
// started with.
#pragma once

#include <signal.h>
#include <stdbool.h>

#include "base/error.h"

// From now on a closed pipe or a file too large is an error, and not a signal.
void signals_survive_failed_writes(void);
// The same, and from now on no signal but SIGKILL ends sear: each stays pending for the next child.
// This blocks the signals, except SIGCHLD, the stop signals, SIGSEGV and SIGBUS, so call it before
// starting any thread.
void signals_hold(void);
// After signals_hold(), passes signals on to this child. Call it with every signal blocked.
struct error *signals_pass_to(pid_t child, char *const *command);
// Stops passing signals on. Call it before the child is reaped, after which its pid may be reused.
void signals_forget_child(void);
// For a forked child: restores the signal settings that sear was started with.
void signals_restore(void);

// Whether SIGTERM or SIGHUP has asked sear to end since signals_hold(). Call it while no child
// runs.
bool signals_asked_to_end(void);
// The same, but SIGINT (Ctrl+C) and SIGQUIT count too.
bool signals_interrupted(void);

// A shell goes on with its script after Ctrl+C unless the command has died of it. So sear dies of
// SIGINT here if that has killed a child, or came when there was none to handle it.
void signals_die_if_interrupted(void);
void signals_note_death_by_sigint(void);
// The kernel applies no default signal actions to the first process of a container. If that is
// sear, this makes the usual signals end it.
void signals_end_init_too(void);
