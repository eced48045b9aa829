#include "base/output.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <zlib.h>

#include "base/text.h"

enum { SPILL_SIZE = 256 * 1024 };

static struct error *write_error(int os_code, const char *path)
{
	struct error *err = error_os(os_code, "cannot write %s", path);
	if (os_code == ENOSPC || os_code == EDQUOT || os_code == EFBIG)
		return error_advise(err, "free some space, or write somewhere else with -o");
	if (os_code == EPIPE)
		return err;
	return error_advise(err, "name a file in a folder that you can write to with -o");
}

struct output *output_to_fd(int fd, const char *name)
{
	struct output *out = NEW(struct output);
	out->path = string_copy(name);
	out->fd = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	out->os_code = out->fd < 0 ? errno : 0;
	return out;
}

static char *beside_path(const struct output *out, const char *name)
{
	return string_format("%.*s%s", (int)(path_base_name(out->path) - out->path), out->path,
			     name);
}

static char *link_to(int fd)
{
	return string_format("/proc/self/fd/%d", fd);
}

// Makes a file with a free, hidden name, or gives such a name to the nameless one. The name is the
// same in each run, as a counted program may read the folder.
static bool take_temporary_name(struct output *out)
{
	AUTO_FREE char *nameless = link_to(out->fd);
	for (unsigned attempt = 0;; attempt++) {
		AUTO_FREE char *base = string_format(".sear-%u.tmp", attempt);
		AUTO_FREE char *name = beside_path(out, base);
		if (out->is_nameless
			    ? linkat(AT_FDCWD, nameless, AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0
			    : (out->fd = open(name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666)) >=
				      0) {
			out->temporary = take(&name);
			out->is_nameless = false;
			return true;
		}
		if (errno != EEXIST)
			return false;
	}
}

// A file without a name vanishes however sear ends. Not every file system has such files.
static void open_unpublished(struct output *out)
{
	AUTO_FREE char *folder = beside_path(out, ".");
	out->fd = open(folder, O_RDWR | O_TMPFILE | O_CLOEXEC, 0666);
	AUTO_FREE char *link = link_to(out->fd);
	out->is_nameless = access(link, F_OK) == 0;
	if (out->is_nameless)
		return;
	fd_close(&out->fd);
	take_temporary_name(out);
}

static bool is_program(const char *path)
{
	AUTO(fd_close) int fd = open(path, O_RDONLY | O_CLOEXEC);
	char magic[4];
	return fd >= 0 && read(fd, magic, sizeof(magic)) == sizeof(magic) &&
	       memcmp(magic, "\177ELF", sizeof(magic)) == 0;
}

struct error *output_open(const char *path, struct output **result)
{
	if (text_equal(path, "-") || text_equal(path, "/dev/stdout")) {
		*result = output_to_fd(STDOUT_FILENO, "standard output");
		return NULL;
	}
	struct stat info;
	bool exists = stat(path, &info) == 0;
	if (!exists && (errno != ENOENT || !*path_base_name(path)))
		return write_error(errno, path);
	if (exists && access(path, W_OK) != 0)
		return write_error(errno, path);

	if (exists && S_ISREG(info.st_mode) && is_program(path))
		return error_advise(error_new("cannot write %s: it is a program", path),
				    "give another name to -o");

	AUTO(output_drop) struct output *out = NEW(struct output);
	out->is_regular = !exists || S_ISREG(info.st_mode);
	// Renaming onto a link would replace the link, not the file that it names.
	if (exists && out->is_regular && lstat(path, &info) == 0 && S_ISLNK(info.st_mode))
		out->path = realpath(path, NULL);
	if (!out->path)
		out->path = string_copy(path);
	if (out->is_regular)
		open_unpublished(out);
	else
		out->fd = open(path, O_WRONLY | O_CLOEXEC);
	if (out->fd < 0)
		return write_error(errno, path);
	*result = take(&out);
	return NULL;
}

struct error *output_to_memory(const char *name, struct output **result)
{
	AUTO(fd_close) int fd = memfd_create("sear", MFD_CLOEXEC);
	if (fd < 0)
		return error_os(errno, "cannot make room for %s", name);
	*result = output_to_fd(fd, name);
	return NULL;
}

void output_compress(struct output *out)
{
	enum { GZIP_WINDOW_BITS = 15 + 16, MEMORY_LEVEL = 8 };
	out->gzip = NEW(z_stream);
	if (deflateInit2(out->gzip, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS, MEMORY_LEVEL,
			 Z_DEFAULT_STRATEGY) != Z_OK)
		abort();
}

static void write_bytes(struct output *out, const char *bytes, size_t size)
{
	for (size_t done = 0; done < size && !out->os_code;) {
		ssize_t written = TEMP_FAILURE_RETRY(write(out->fd, bytes + done, size - done));
		if (written < 0)
			out->os_code = errno;
		else
			done += written;
	}
}

static void write_compressed(struct output *out, int flush)
{
	char compressed[32 * 1024];
	out->gzip->next_in = (Bytef *)out->pending.items;
	out->gzip->avail_in = out->pending.count;
	do {
		out->gzip->next_out = (Bytef *)compressed;
		out->gzip->avail_out = sizeof(compressed);
		deflate(out->gzip, flush);
		write_bytes(out, compressed, sizeof(compressed) - out->gzip->avail_out);
	} while (out->gzip->avail_out == 0);
}

static void write_pending(struct output *out)
{
	if (out->gzip)
		write_compressed(out, Z_NO_FLUSH);
	else
		write_bytes(out, out->pending.items, out->pending.count);
	out->spilled += out->pending.count;
	out->pending.count = 0;
}

static void release_gzip(struct output *out)
{
	if (out->gzip)
		deflateEnd(out->gzip);
	free(take(&out->gzip));
}

void output_spill(struct output *out)
{
	if (out->pending.count >= SPILL_SIZE)
		write_pending(out);
}

struct error *output_flush(struct output *out)
{
	write_pending(out);
	return out->os_code ? write_error(out->os_code, out->path) : NULL;
}

struct error *output_publish(struct output *out, bool keep_old)
{
	if (out->is_nameless && !take_temporary_name(out))
		return write_error(errno, out->path);
	if (!out->temporary)
		return NULL;
	AUTO_FREE char *old = string_format("%s.old", out->path);
	if (keep_old && rename(out->path, old) != 0 && errno != ENOENT)
		return write_error(errno, old);
	if (rename(out->temporary, out->path) != 0)
		return write_error(errno, out->path);
	free(take(&out->temporary));
	return NULL;
}

struct error *output_end(struct output *out)
{
	write_pending(out);
	if (out->gzip)
		write_compressed(out, Z_FINISH);
	release_gzip(out);
	return output_flush(out);
}

struct error *output_finish(struct output *out)
{
	struct error *err = output_end(out);
	if (err)
		return err;
	if ((out->is_nameless && !take_temporary_name(out)) || close(fd_take(&out->fd)) != 0)
		return write_error(errno, out->path);
	return output_publish(out, false);
}

void output_free(struct output *out)
{
	if (!out)
		return;
	release_gzip(out);
	fd_close(&out->fd);
	if (out->temporary)
		unlink(out->temporary);
	free(out->temporary);
	free(out->path);
	free(out->pending.items);
	free(out);
}
