// One thread of sear's for each of the program's, which reads its events until it is gone.
#pragma once

#include "collect/count/run.h"

// Follows the first thread of the run, and from there all others.
struct error *followers_start(struct run *run);
// Has each take what there is by now, and waits for them.
void followers_stop(struct run *run);
