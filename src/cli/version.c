// The one file that is compiled again for each commit.
#include "cli/version.h"

#include <commit.h>

#include "cli/messages.h"
#include "recording/chunk.h"

struct error *print_version(void)
{
	AUTO_FREE char *line = string_format("sear %s (commit %s, recording format %d)",
					     SEAR_VERSION, SEAR_COMMIT, FORMAT_VERSION);
	return print_answer(line);
}
