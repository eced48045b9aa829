// Under --hermetic the machine seems to have one core, so that a program starts as many threads
// everywhere. They still run on all the cores that there are.
#pragma once

#include "translator/engine/thread.h"

// Makes a call that would tell of the cores. Returns false for any other.
bool hermetic_cores_call(long number, uint64_t arguments[6], long *result);
