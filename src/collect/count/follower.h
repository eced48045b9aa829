// One thread of sear's follows the run: it opens the files that the program loads, takes
// checkpoints, and writes the results of each thread that has ended. It sleeps in between. Until
// follower_stop() returns, the run and its recording are that thread's alone.
#pragma once

#include "collect/count/run.h"

struct follower;

struct error *follower_start(struct run *run, struct follower **out);
// Writes the results of the threads that are left, and frees the follower.
void follower_stop(struct follower *follower);
