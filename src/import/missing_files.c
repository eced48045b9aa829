#include "import/missing_files.h"

#include <errno.h>

#include "symbols/symbolize.h"

enum { MISSING_FILES_NAMED = 3 };

static void add_missing(struct missing_files *missing, const char *path, const struct error *why)
{
	if (missing->count++ < MISSING_FILES_NAMED)
		buffer_format(&missing->list, "%s%s (%s)", missing->list.count ? ", " : "", path,
			      why->os_code == ENOENT ? "not found" : why->message);
}

static void note_missing(struct missing_files *missing, struct recording *rec)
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

struct error *missing_files_settle(struct missing_files *missing, struct code_file *file,
				   struct binary *binary, struct error *err)
{
	if (err) {
		add_missing(missing, file->path, err);
		binary_free(binary);
	} else {
		file->identity = binary->opened_as;
		file->binary = binary;
	}
	return err;
}

void missing_files_finish(struct missing_files *missing, struct code_files *files)
{
	struct recording *rec = files->rec;
	note_missing(missing, rec);
	AUTO_FREE struct binary **binaries = code_files_finish(files);
	symbolize_locations(rec, binaries);
	for (size_t i = 0; i < rec->modules.count; i++)
		binary_free(binaries[i]);
}
