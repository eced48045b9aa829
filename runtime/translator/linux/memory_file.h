// A write to /proc/self/mem changes code without making it writable, as libraries that hook
// functions do. The translations of what it changed must go.
#pragma once

#include "translator/engine/thread.h"

// To be called after each system call of the program's that succeeded.
void memory_file_note_call(long number, const uint64_t arguments[6], long result);
