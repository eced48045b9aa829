// Makes the recording of `count --engine callgrind` from the files that valgrind writes.
#pragma once

#include "workflow/record.h"

// `region` is a function or NULL.
struct error *count_with_callgrind(const char *region, struct collector_run *run);
