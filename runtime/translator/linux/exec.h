// An exec starts the translator anew, and tells it what to run.
#pragma once

#include "translator/engine/thread.h"

// Where the translator's own file is.
extern char translator_path[WIRE_PATH_SIZE];

// It takes and returns what the kernel's execveat does.
long exec_for_program(struct thread *thread, const uint64_t arguments[6]);
