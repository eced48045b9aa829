#pragma once

#include "cli/command.h"

// `commands` ends with NULL.
struct error *print_overview(const struct command *const *commands, int fd);
struct error *print_command_help(const struct command *command);
