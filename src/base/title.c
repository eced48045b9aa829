#include "base/title.h"

#include <fcntl.h>
#include <stdint.h>
#include <string.h>
#include <sys/prctl.h>

#include "base/cleanup.h"
#include "base/memory.h"

// The kernel shows as the command line whatever lies between two addresses, which are the 48th and
// 49th fields of /proc/self/stat. The second field ends at the last parenthesis.
static size_t find_arguments(char **start)
{
	char text[2048] = "";
	AUTO(fd_close) int fd = open("/proc/self/stat", O_RDONLY | O_CLOEXEC);
	char *at = fd >= 0 && read(fd, text, sizeof(text) - 1) > 0 ? strrchr(text, ')') : NULL;
	for (int field = 2; at && field < 48; field++)
		at = strchr(at + 1, ' ');
	uintptr_t first = at ? strtoul(at, &at, 10) : 0;
	uintptr_t end = first ? strtoul(at, NULL, 10) : 0;
	*start = (char *)first; // NOLINT(performance-no-int-to-ptr)
	return end > first ? end - first : 0;
}

void title_set(const char *name, char *const *words)
{
	char title[4096];
	size_t length = snprintf(title, sizeof(title), "%s", name);
	for (; words && *words && length < sizeof(title); words++)
		length += snprintf(title + length, sizeof(title) - length, " %s", *words);
	char *arguments;
	size_t size = find_arguments(&arguments);
	if (size) {
		memset(arguments, 0, size);
		snprintf(arguments, size, "%s", title);
	}
	prctl(PR_SET_NAME, name);
	// This hides /proc/PID/exe, which some versions of pidof compare too.
	prctl(PR_SET_DUMPABLE, 0);
}
