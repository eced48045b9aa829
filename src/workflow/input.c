#include "workflow/input.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/text.h"
#include "collect/common/partial_file.h"
#include "export/export.h"
#include "import/import.h"
#include "recording/chunk.h"
#include "symbols/symbolize.h"
#include "workflow/beside.h"
#include "workflow/tags.h"

// `prefix` is empty, or ends with a slash. Returns 0 or an errno.
static int look_for_newer(const char *prefix, char **newest, uint64_t *newest_ns)
{
	DIR *folder = opendir(*prefix ? prefix : ".");
	if (!folder)
		return errno;
	for (struct dirent *entry; (entry = readdir(folder));) {
		struct stat info;
		bool is_partial = text_ends_with(entry->d_name, ".sear" PARTIAL_ENDING);
		if ((!is_partial && !text_ends_with(entry->d_name, ".sear")) ||
		    fstatat(dirfd(folder), entry->d_name, &info, 0) != 0 ||
		    !S_ISREG(info.st_mode) || (is_partial && !info.st_size) ||
		    timespec_to_ns(info.st_mtim) < *newest_ns)
			continue;
		free(*newest);
		*newest = string_format("%s%s", prefix, entry->d_name);
		*newest_ns = timespec_to_ns(info.st_mtim);
	}
	closedir(folder);
	return 0;
}

static struct error *find_newest_in(const char *prefix, char **path)
{
	const char *title = *prefix ? prefix : "this folder";
	AUTO_FREE char *tags = string_format("%s" TAG_FOLDER "/", prefix);
	uint64_t newest_ns = 0;
	*path = NULL;
	int code = look_for_newer(prefix, path, &newest_ns);
	if (code)
		return error_os(code, "cannot look for a recording in %s", title);
	look_for_newer(tags, path, &newest_ns);
	if (*path)
		return NULL;
	return error_advise(error_new("%s has no recording (*.sear)", title),
			    "name one, or make one with: sear record -- COMMAND");
}

struct error *input_find_newest(char **path)
{
	return find_newest_in("", path);
}

bool input_exists(const char *name)
{
	AUTO_FREE char *path = NULL;
	AUTO(error_drop) struct error *err = tag_or_file_path(name, &path);
	return text_equal(name, "-") || (!err && access(path, F_OK) == 0);
}

static struct error *find_path(const char *name, char **path)
{
	AUTO_FREE char *found = NULL;
	struct error *err = tag_or_file_path(name, &found);
	struct stat info;
	if (err || stat(found, &info) != 0 || !S_ISDIR(info.st_mode)) {
		*path = take(&found);
		return err;
	}
	AUTO_FREE char *prefix =
		string_format("%s%s", found, text_ends_with(found, "/") ? "" : "/");
	return find_newest_in(prefix, path);
}

static struct error *open_stream(int fd, const char *title, struct recording_file **out)
{
	struct error *err = import_file(fd, title, out);
	if (err || *out)
		return err;
	AUTO_FREE char *formats = import_list_formats();
	return error_advise(error_new("%s holds nothing that sear can import", title),
			    "sear imports these formats: %s. A recording must be given as a file",
			    formats);
}

static struct error *open_path(const char *path, struct recording_file **out)
{
	AUTO(fd_close) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	struct stat info;
	if (fd < 0 || fstat(fd, &info) != 0)
		return error_os(errno, "cannot open %s", path);
	if (S_ISFIFO(info.st_mode) && fcntl(fd, F_SETFL, 0) == 0)
		return open_stream(fd, path, out);
	AUTO(error_drop) struct error *foreign = file_header_check(fd);
	struct error *err = foreign && S_ISREG(info.st_mode) ? import_file(fd, path, out) : NULL;
	if (err || *out)
		return err;
	err = recording_file_open_fd(fd, path, out);
	AUTO_FREE char *beside = recording_path_beside(path);
	if (err && exporter_for_path(path) && access(beside, R_OK) == 0)
		return error_advise(err, "that is an export; its recording is %s", beside);
	if (!err || !foreign || foreign->os_code || !info.st_size ||
	    !text_starts_with(foreign->message, "not a sear recording"))
		return err;
	AUTO_FREE char *formats = import_list_formats();
	return error_advise(err, "besides what sear record writes, sear reads these formats: %s",
			    formats);
}

// What a later run for this file or tag has written without getting to its end, or NULL.
static char *find_unfinished_run(const char *name, const struct recording_file *file)
{
	AUTO_FREE char *partial = string_format("%s" PARTIAL_ENDING, name);
	AUTO_FREE char *path = NULL;
	AUTO(error_drop) struct error *err = tag_or_file_path(partial, &path);
	struct stat unfinished, finished = { 0 };
	if (err || stat(path, &unfinished) != 0 || !unfinished.st_size ||
	    (file && fstat(file->fd, &finished) != 0))
		return NULL;
	return timespec_to_ns(unfinished.st_mtim) > timespec_to_ns(finished.st_mtim)
		       ? take(&partial)
		       : NULL;
}

struct error *input_open(const char *name, struct recording_file **out)
{
	AUTO(recording_file_drop) struct recording_file *file = NULL;
	AUTO_FREE char *path = NULL;
	struct error *err = text_equal(name, "-")
				    ? open_stream(STDIN_FILENO, "standard input", &file)
				    : find_path(name, &path);
	if (path)
		err = open_path(path, &file);
	AUTO_FREE char *unfinished = find_unfinished_run(name, file);
	if (err && unfinished)
		return error_advise(err, "a run that did not finish has left %s", unfinished);
	if (err || !file)
		return err;
	if (unfinished)
		recording_add_note(
			file->rec,
			"This is an earlier run. The last one has not finished, and part of it is in %s.",
			unfinished);
	if (file->damage)
		recording_add_note(file->rec, "Only the first part of %s is used: %s.", file->path,
				   file->damage);
	symbolize_locations(file->rec, NULL);
	*out = take(&file);
	return NULL;
}
