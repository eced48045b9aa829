#include "import/missing_files.h"

#include <errno.h>

enum { MISSING_FILES_NAMED = 3 };

void missing_files_add(struct missing_files *missing, const char *path, const struct error *why)
{
	if (missing->count++ < MISSING_FILES_NAMED)
		buffer_format(&missing->list, "%s%s (%s)", missing->list.count ? ", " : "", path,
			      why->os_code == ENOENT ? "not found" : why->message);
}

void missing_files_finish(struct missing_files *missing, struct recording *rec)
{
	if (missing->count > MISSING_FILES_NAMED)
		buffer_format(&missing->list, " and %zu more",
			      missing->count - MISSING_FILES_NAMED);
	if (missing->count)
		recording_add_note(
			rec,
			"These files have addresses in place of names: %s. `sear import` takes --sysroot and --debug-dir.",
			buffer_text(&missing->list));
	free(missing->list.items);
}
