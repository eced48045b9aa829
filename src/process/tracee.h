// One thread under ptrace, and what it takes to keep that from changing its behaviour.
//
// Only the thread of ours that seized a tracee may use these functions, and it gets the events of
// all its tracees. It can let them go by ending: unlike PTRACE_DETACH, that needs no stop and so
// interrupts no system call.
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
// Returns what tracee_seize() would, but leaves the thread untraced.
int tracee_try(pid_t tid);
// With `block`, returns TRACEE_RUNS only if a signal handler of ours ran.
enum tracee_event tracee_wait(struct tracee *tracee, bool block);
// The same without blocking, and for this thread alone, so that others may stay stopped.
enum tracee_event tracee_poll(struct tracee *tracee);
// Whether a TRACEE_SIGNAL is no signal, but a stop that PTRACE_SYSCALL has asked for.
bool tracee_is_at_call(const struct tracee *tracee);
bool tracee_registers(const struct tracee *tracee, struct registers *out);
// All `ptrace_words` of the general register set. False also for a 32-bit thread.
bool tracee_read_words(const struct tracee *tracee, uint64_t *words);
bool tracee_write_words(const struct tracee *tracee, uint64_t *words);
// Resumes the thread and discards the signal.
void tracee_resume(const struct tracee *tracee);
// Resumes the thread from a TRACEE_SIGNAL or TRACEE_CONTINUED stop that we did not cause, as if it
// were untraced.
void tracee_pass(const struct tracee *tracee, enum tracee_event event);
// The same, also from TRACEE_JOB_STOP, and ends the tracing.
void tracee_detach(const struct tracee *tracee, enum tracee_event event);
// Call it at TRACEE_EXEC; it ends the tracing. The kernel withholds set-uid rights from a traced
// program, so such a program is made to exec itself again once it is let go. Returns false if that
// is needed but impossible.
bool tracee_restore_privileges(struct tracee *tracee);
