// Writes what one thread has counted to the recording, and adds it to the run's sums.
#pragma once

#include "collect/count/run.h"

void results_write(struct run *run, const struct code_image *image, struct wire_thread *wire,
		   uint32_t thread_row);
