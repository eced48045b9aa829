#include "workflow/input.h"

#include <dirent.h>
#include <errno.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/text.h"
#include "symbols/naming.h"
#include "workflow/record.h"

struct error *input_find_newest(char **path)
{
	DIR *folder = opendir(".");
	if (!folder)
		return error_os(errno, "cannot look for a recording in this folder");
	AUTO_FREE char *newest = NULL;
	uint64_t newest_ns = 0;
	for (struct dirent *entry; (entry = readdir(folder));) {
		struct stat info;
		if (!text_ends_with(entry->d_name, ".sear") || stat(entry->d_name, &info) != 0 ||
		    !S_ISREG(info.st_mode) || timespec_to_ns(info.st_mtim) < newest_ns)
			continue;
		free(newest);
		newest = string_copy(entry->d_name);
		newest_ns = timespec_to_ns(info.st_mtim);
	}
	closedir(folder);
	if (!newest)
		return error_advise(error_new("this folder has no recording (*.sear)"),
				    "name one, or make one with: sear record -- COMMAND");
	*path = take(&newest);
	return NULL;
}

struct error *input_open(const char *path, struct recording_file **out)
{
	AUTO(recording_file_drop) struct recording_file *file = NULL;
	struct error *err = recording_file_open(path, &file);
	AUTO_FREE char *beside = recording_path_beside(path);
	if (err && exporter_for_path(path) && access(beside, R_OK) == 0)
		return error_advise(err, "that is an export; its recording is %s", beside);
	if (err)
		return err;
	if (file->damage)
		recording_add_note(file->rec, "Only the first part of %s is used: %s.", path,
				   file->damage);
	name_locations(file->rec, NULL);
	*out = take(&file);
	return NULL;
}
