// Who may read a file stays the same when sear replaces it, or writes the same data beside it.
#pragma once

#include <sys/types.h>

// The mode to create a file with before permissions_copy(): private if there is such a model.
mode_t permissions_at_first(const char *model);
// Gives a file the mode and access list of the file at `model`, and its owner and group where that
// is allowed. A group that is not the model's gets no more than everyone has. The mode has no bit
// that `most` lacks. Does nothing if there is no regular file at `model`.
void permissions_copy(const char *model, mode_t most, int fd);
