// The errors for a command or flag that does not exist, with the one that was likely meant.
#pragma once

#include "cli/command.h"

struct error *no_such_command(const char *name);
// `name` is without its dashes.
struct error *no_such_long_flag(const struct command *command, const char *name);
struct error *no_such_short_flag(const struct command *command, const char *word);
