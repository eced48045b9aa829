// The clocks of --hermetic. An instruction takes a nanosecond, and waits move them further.
#pragma once

#include "translator/engine/thread.h"

enum { NS_PER_MS = 1000000, NS_PER_US = 1000 };

// Since the start of the run.
int64_t hermetic_elapsed_ns(struct thread *thread);
// Moves the clocks on to this time since the start, unless it has passed.
void hermetic_advance_to(struct thread *thread, int64_t ns);
// What a clock of the kernel's showed at the start of the run, and what it shows now.
int64_t hermetic_epoch_ns(int clock);
int64_t hermetic_clock_ns(struct thread *thread, int clock);
int64_t real_clock_ns(void);

// For a timespec of the program's, whose unit is 1, or a timeval. Reading gives -1 if there is
// none, or if it is centuries.
int64_t program_read_time(uint64_t address, int64_t unit);
bool program_write_time(uint64_t address, int64_t ns, int64_t unit);
