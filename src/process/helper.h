// Other programs that sear uses but does not measure.
#pragma once

#include "base/buffer.h"
#include "process/child.h"

// Runs a program to its end and collects its standard output. Its standard error is shown as it
// comes, and also collected if `errors` is given. Its standard input is empty, so that ours stays
// unread.
struct error *helper_run(const struct launch *launch, struct buffer *output, struct buffer *errors,
			 int *status);

// Starts a program that outlives us and shares no terminal or descriptor with us.
void helper_start_detached(char *const *command);
