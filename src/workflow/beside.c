#include "workflow/beside.h"

#include <sys/stat.h>

#include "base/output.h"
#include "base/text.h"
#include "recording/reader.h"

char *recording_path_beside(const char *export_path)
{
	struct buffer path = { 0 };
	buffer_add_text(&path, export_path);
	if (text_ends_with_any_case(export_path, ".gz"))
		path.count -= strlen(".gz");
	const char *name = path_base_name(buffer_text(&path));
	const char *dot = strrchr(name, '.');
	if (dot && dot != name)
		path.count = dot - path.items;
	buffer_add_text(&path, ".sear");
	return buffer_take_text(&path);
}

static bool was_kept_for_export(const char *path, const char *name)
{
	AUTO(recording_file_drop) struct recording_file *file = NULL;
	error_free(recording_file_open(path, &file));
	return file && text_equal(recording_fact(file->rec, FACT_KEPT_FOR_EXPORT) ?: "", name);
}

// A file at that path becomes PATH.old, so only what has that name now can be lost.
static bool is_free_to_take(const char *path)
{
	struct stat info;
	if (lstat(path, &info) != 0)
		return true;
	if (stat(path, &info) == 0 && !S_ISREG(info.st_mode))
		return false;
	AUTO(output_drop) struct output *trial = NULL;
	error_free(output_open(path, &trial));
	if (!trial)
		return false;
	AUTO_FREE char *old = string_format("%s.old", trial->path);
	return lstat(old, &info) != 0 ||
	       (S_ISREG(info.st_mode) && was_kept_for_export(old, path_base_name(path)));
}

char *choose_recording_path(const char *export_path)
{
	AUTO_FREE char *folder = string_format(
		"%.*s.", (int)(path_base_name(export_path) - export_path), export_path);
	if (access(folder, W_OK) != 0)
		return NULL;
	AUTO_FREE char *path = recording_path_beside(export_path);
	return is_free_to_take(path) ? take(&path) : string_format("%s.sear", export_path);
}
