// One thread under ptrace, and what it takes to keep that from changing its behaviour.
//
// Only the thread of ours that seized it may use these, and it hears of all that it traces. It can
// let go by ending: unlike PTRACE_DETACH, that needs no stop and so interrupts no system call.
#pragma once

#include <signal.h>

#include "arch/arch.h"

enum tracee_event {
	TRACEE_RUNS,	  // nothing to do yet
	TRACEE_SIGNAL,	  // stopped with `signal` about to be delivered
	TRACEE_CONTINUED, // stopped only to tell us of a SIGCONT
	TRACEE_EXEC,	  // stopped at the start of a new program
	TRACEE_JOB_STOP,  // stopped by job control, and stays so when let go
	TRACEE_GONE,
};

struct tracee {
	const struct arch *arch;
	pid_t tid;
	siginfo_t signal;
};

// Starts tracing without stopping the thread. Returns 0 or an errno.
int tracee_seize(const struct tracee *tracee);
// The same result, but it leaves the thread untraced.
int tracee_try(pid_t tid);
// With `block`, returns TRACEE_RUNS only if a signal handler of ours ran.
enum tracee_event tracee_wait(struct tracee *tracee, bool block);
// Whether a TRACEE_SIGNAL is no signal, but a stop that PTRACE_SYSCALL has asked for.
bool tracee_is_at_call(const struct tracee *tracee);
bool tracee_registers(const struct tracee *tracee, struct registers *out);
// All `ptrace_words` of the general register set. False also for a 32-bit thread.
bool tracee_read_words(const struct tracee *tracee, uint64_t *words);
bool tracee_write_words(const struct tracee *tracee, uint64_t *words);
// Goes on without the signal.
void tracee_resume(const struct tracee *tracee);
// Goes on from a TRACEE_SIGNAL or TRACEE_CONTINUED stop that is not ours, as if untraced.
void tracee_pass(const struct tracee *tracee, enum tracee_event event);
// The same, also from TRACEE_JOB_STOP, and ends the tracing.
void tracee_detach(const struct tracee *tracee, enum tracee_event event);
// At TRACEE_EXEC. The kernel withholds set-uid rights from a traced program, so such a program is
// made to exec itself again once it is let go. False if that is needed but impossible.
bool tracee_restore_privileges(struct tracee *tracee);
