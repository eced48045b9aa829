// /proc/self/exe names the translator. The program gets its own file instead.
#pragma once

#include "translator/engine/thread.h"

// The argument that is a path whose last link the call follows, or NULL.
uint64_t *followed_path(long number, uint64_t arguments[6]);
// Whether this is the address of a path to that link.
bool names_own_file(const struct thread *thread, uint64_t path);
// Points the arguments of a call at the program's file. If it gives a result, the call is done.
bool own_file_redirect(const struct thread *thread, long number, uint64_t arguments[6],
		       long *result);
