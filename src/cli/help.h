// Prints the help, from the table of commands.
#pragma once

#include "cli/command.h"

#define SEAR_PURPOSE "shows where the time of a native program goes"

struct error *print_overview(int fd);
struct error *print_command_help(const struct command *command);

// A flag's help with its second name, owned by the caller.
NEVER_NULL char *flag_description(const struct flag *flag);
