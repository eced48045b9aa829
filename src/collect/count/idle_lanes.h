// The lanes that masked instructions left out. They are written in the column that holds the
// iterations of a `rep` instruction. So are all the lanes of a scalable one, in a further row that
// the marks of LANE_WIDTHS_SHIFT set apart.
#pragma once

#include "collect/count/run.h"

// It takes the run's lock.
void idle_lanes_write(struct run *run, struct wire_thread *thread, uint32_t thread_row);
