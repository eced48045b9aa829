#include "base/cache.h"

#include <sys/stat.h>

#include "base/output.h"

char *cache_path_of(const char *name)
{
	const char *cache = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
	if (cache && *cache == '/')
		return string_format("%s/sear/%s", cache, name);
	return home && *home == '/' ? string_format("%s/.cache/sear/%s", home, name) : NULL;
}

void cache_store(const char *path, const void *bytes, size_t size)
{
	for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
		AUTO_FREE char *folder = string_copy_n(path, slash - path);
		mkdir(folder, 0700);
	}
	AUTO(output_drop) struct output *out = NULL;
	AUTO(error_drop) struct error *err = output_open(path, &out);
	if (err)
		return;
	buffer_add(&out->pending, bytes, size);
	error_free(output_finish(out));
}
