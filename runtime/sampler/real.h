// The functions that ours stand in for. All are looked up before the program starts, because dlsym
// is not safe after fork, and would clear the message that the program's dlerror is about to get.
#pragma once

#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <threads.h>
#include <unistd.h>

#define FOR_EACH_REAL(DO)  \
	DO(pthread_create) \
	DO(pthread_cancel) \
	DO(thrd_create)    \
	DO(sigaltstack)    \
	DO(sigaction)      \
	DO(signal)         \
	DO(sysv_signal)    \
	DO(execve)         \
	DO(execvpe)        \
	DO(fexecve)        \
	DO(posix_spawn)    \
	DO(posix_spawnp)   \
	DO(system)         \
	DO(popen)          \
	DO(prctl)          \
	DO(syscall)

struct real_functions {
// NOLINTNEXTLINE(bugprone-macro-parentheses): `name` is a declarator
#define DECLARE(name) __typeof__(name) *name;
	FOR_EACH_REAL(DECLARE)
#undef DECLARE
};

// Another library can start before ours, so each use makes sure of the lookup.
const struct real_functions *real(void);
