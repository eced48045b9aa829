#include "process/program_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/text.h"

static bool is_file(const char *path)
{
	struct stat info;
	return stat(path, &info) == 0 && S_ISREG(info.st_mode);
}

// The first executable file, or else the first file.
char *find_program(const char *name)
{
	if (strchr(name, '/'))
		return string_copy(name);
	AUTO_FREE char *folders = string_copy(getenv("PATH") ? getenv("PATH") : "/bin:/usr/bin");
	AUTO_FREE char *first = NULL;
	for (char *rest = folders, *folder; (folder = strsep(&rest, ":"));) {
		AUTO_FREE char *path = string_format("%s/%s", *folder ? folder : ".", name);
		if (is_file(path) && access(path, X_OK) == 0)
			return take(&path);
		if (is_file(path) && !first)
			first = take(&path);
	}
	return take(&first);
}

bool read_script_start(const char *path, char *start, size_t size)
{
	AUTO(fd_close) int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t got = fd < 0 ? -1 : read(fd, start, size - 1);
	start[MAX(got, 0)] = '\0';
	return got >= 0 && strlen(start) == (size_t)got && start[0] != '\x7f';
}

struct error *explain_exec_failure(const char *name, int os_code)
{
	AUTO_FREE char *path = find_program(name);
	char start[128];
	if (os_code == ENOENT && path && is_file(path)) {
		if (!read_script_start(path, start, sizeof(start)) ||
		    !text_starts_with(start, "#!"))
			return error_advise(
				error_new("cannot run %s: its dynamic loader is missing", name),
				"check that it was built for this system");
		start[strcspn(start, "\n")] = '\0';
		return error_advise(
			error_new("cannot run %s: the interpreter in '%s' is missing", name, start),
			strchr(start, '\r') ? "save the script with Unix line ends"
					    : "install it, or correct that line");
	}
	if (os_code == ENOENT && !path && is_file(name))
		return error_advise(error_new("cannot run %s: command not found", name),
				    "for the file in this folder, write ./%s", name);
	if (os_code == ENOENT)
		return error_advise(
			error_new("cannot run %s: %s not found", name, path ? "file" : "command"),
			"check the spelling, and that it is built or installed");
	if (os_code == ENOEXEC)
		return error_advise(
			error_new("cannot run %s: it is damaged, or no program for this machine",
				  name),
			"rebuild it");
	if (os_code == EACCES && path && is_file(path))
		return error_advise(error_new("cannot run %s: it is not executable", name),
				    "allow it with: chmod +x %s", path);
	struct stat info;
	bool is_folder = path && stat(path, &info) == 0 && S_ISDIR(info.st_mode);
	return error_os(is_folder ? EISDIR : os_code, "cannot run %s", name);
}
