// Finds loops in a program that was not built for it, from the exact counts of its instructions.
#pragma once

#include "collect/loops/counted.h"
#include "recording/reader.h"

// `file` is the translator's count of a run, and the program's files must still be there.
struct error *binary_loops_find(const struct recording_file *file, struct counted_loops *counted);
