// Keeps two runs from writing to one name, where the later would push the earlier aside. A claim
// makes no file, and ends with the process however that ends.
#pragma once

#include "base/output.h"

// Fails if another sear has claimed this output. Closing *fd, which may be -1, gives it up.
struct error *claim_output(const struct output *out, int *fd);
