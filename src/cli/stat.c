#include "cli/command.h"

static struct error *run(const struct arguments *arguments, int *status)
{
	(void)arguments, (void)status;
	return error_new("this build has no such command");
}

const struct command stat_command = { "stat", "", "", "", .run = run };
