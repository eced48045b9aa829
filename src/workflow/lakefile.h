// Reads Lake's configuration file. Lake has no command that lists targets, so messages take their
// names from the configuration's text. That misses computed ones, and decides nothing but what a
// message says.
#pragma once

#include <stdbool.h>

#include "base/array.h"

bool lakefile_exists(const char *folder);
// `kind` is lean_exe or lean_lib.
void lakefile_targets(const char *folder, const char *kind, struct string_list *out);
