// What the dispatcher asks of the operating system's layer, which linux/ implements.
#pragma once

#include "translator/engine/thread.h"

// thread->pc lies after the instruction. Fails, having changed nothing, if a signal came first.
bool os_system_call(struct thread *thread);
// Makes a fault pending, unless another signal is.
void os_raise_fault(struct thread *thread, int number, int code, uint64_t address);
// Enters the handler of the pending signal, or does what it does by default.
void os_deliver_signal(struct thread *thread);
// Goes on natively at thread->pc. It returns only if a signal must be delivered first.
void os_detach_thread(struct thread *thread);
