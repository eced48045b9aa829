// Makes the program's system calls, or does what they would have done.
#pragma once

#include "translator/thread.h"

// thread->rip lies after the instruction. Fails, having changed nothing, if a signal came first.
bool syscall_for_program(struct thread *thread);
