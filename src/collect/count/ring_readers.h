// One thread of sear's for each of the program's, which reads its events until it is gone.
#pragma once

#include "collect/count/run.h"

// Reads the ring of the run's first thread, which tells of all others.
struct error *ring_readers_start(struct run *run);
// Has each take what there is by now, and waits for them.
void ring_readers_stop(struct run *run);
