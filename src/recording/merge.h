// Sums recordings of one kind. Equal modules, functions and stacks become one; processes and
// threads stay apart, and remember where they ran. Each run keeps its own clock.
#pragma once

#include "base/output.h"
#include "recording/reader.h"

struct merger;

struct merger *merger_new(struct output *out);
// The recording must be symbolized, and may be closed afterwards.
struct error *merger_add(struct merger *merger, const struct recording_file *file);
struct error *merger_finish(struct merger *merger);
void merger_free(struct merger *merger);
DEFINE_DROP(merger)
