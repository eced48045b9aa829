#include "base/cache.h"

#include <sys/resource.h>
#include <sys/stat.h>

#include "base/output.h"

char *cache_path_of(const char *name)
{
	const char *cache = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
	if (cache && *cache == '/')
		return string_format("%s/sear/%s", cache, name);
	return home && *home == '/' ? string_format("%s/.cache/sear/%s", home, name) : NULL;
}

// Past `ulimit -f`, a write would raise a signal.
static bool may_write(size_t size)
{
	struct rlimit limit;
	return getrlimit(RLIMIT_FSIZE, &limit) == 0 && size <= limit.rlim_cur;
}

void cache_store_parts(const char *path, const struct iovec *parts, size_t count)
{
	enum { PIECE_SIZE = 256 << 10 };
	size_t size = 0;
	for (size_t i = 0; i < count; i++)
		size += parts[i].iov_len;
	if (!may_write(size))
		return;
	for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
		AUTO_FREE char *folder = string_copy_n(path, slash - path);
		mkdir(folder, 0700);
	}
	AUTO(output_drop) struct output *out = NULL;
	AUTO(error_drop) struct error *err = output_open(path, &out);
	if (err)
		return;
	for (const struct iovec *part = parts; part < parts + count; part++) {
		for (size_t done = 0; done < part->iov_len; done += PIECE_SIZE) {
			buffer_add(&out->pending, (const char *)part->iov_base + done,
				   MIN((size_t)PIECE_SIZE, part->iov_len - done));
			output_spill(out);
		}
	}
	error_free(output_finish(out));
}

void cache_store(const char *path, const void *bytes, size_t size)
{
	cache_store_parts(path, &(struct iovec){ (void *)bytes, size }, 1);
}
