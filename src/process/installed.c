#include "process/installed.h"

#include <errno.h>
#include <string.h>

struct error *installed_file_find(const char *name, char **path)
{
	static const char *const places[] = { ".", "../lib/sear" };
	AUTO_FREE char *folder = realpath("/proc/self/exe", NULL);
	if (!folder)
		return error_advise(error_os(errno, "cannot tell where sear is installed"),
				    "mount /proc");
	*strrchr(folder, '/') = '\0';
	for (size_t i = 0; i < COUNT_OF(places); i++) {
		AUTO_FREE char *candidate = string_format("%s/%s/%s", folder, places[i], name);
		if ((*path = realpath(candidate, NULL)))
			return NULL;
	}
	return error_advise(
		error_new("%s is neither in %s nor in %s/%s", name, folder, folder, places[1]),
		"install all of sear with: make install");
}

struct error *installed_include_folder(char **path)
{
	*path = NULL;
	error_free(installed_file_find("include/sear.h", path));
	if (!*path)
		error_free(installed_file_find("../include/sear.h", path));
	if (!*path)
		return error_advise(error_new("sear.h is not where it was installed with sear"),
				    "install all of sear with: make install");
	*strrchr(*path, '/') = '\0';
	return NULL;
}
