// Says how much of a profile is in code without names, why, and how to get them.
#pragma once

#include "analysis/profile/profile.h"

// Whether one of a recording's own notes gives a cause of missing names.
bool note_is_about_names(const char *note);
// The one note on all missing names, which takes in those of the recording; or NULL. The caller
// owns it.
char *missing_names_note(const struct profile *profile);

// Whether the file comes from the distribution, so that the user cannot be asked to rebuild it.
bool is_system_file(const char *path);
// A sentence on how to get source lines for the module at this path.
const char *missing_lines_remedy(const char *path);
