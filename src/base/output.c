#include "base/output.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <zlib.h>

#include "base/permissions.h"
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

static char *beside_path(const char *path, const char *name)
{
	return string_format("%.*s%s", (int)(path_base_name(path) - path), path, name);
}

static char *link_to(int fd)
{
	return string_format("/proc/self/fd/%d", fd);
}

static bool name_nameless(struct output *out, const char *name)
{
	AUTO_FREE char *nameless = link_to(out->fd);
	out->is_nameless = linkat(AT_FDCWD, nameless, AT_FDCWD, name, AT_SYMLINK_FOLLOW) != 0;
	return !out->is_nameless;
}

// Makes a file with a free, hidden name, or gives such a name to the nameless one. The name is the
// same in each run, as a counted program may read the folder.
static bool take_temporary_name(struct output *out, mode_t mode)
{
	for (unsigned attempt = 0;; attempt++) {
		AUTO_FREE char *base = string_format(".sear-%u.tmp", attempt);
		AUTO_FREE char *name = beside_path(out->path, base);
		if (out->is_nameless ? name_nameless(out, name)
				     : (out->fd = open(name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC,
						       mode)) >= 0) {
			out->temporary = take(&name);
			return true;
		}
		if (errno != EEXIST)
			return false;
	}
}

static void remove_file(const void *path)
{
	unlink(path);
}

// A file without a name vanishes however sear ends. Not every file system has such files.
static void open_unpublished(struct output *out, const char *model)
{
	mode_t mode = permissions_at_first(model);
	AUTO_FREE char *folder = beside_path(out->path, ".");
	out->fd = open(folder, O_RDWR | O_TMPFILE | O_CLOEXEC, mode);
	AUTO_FREE char *link = link_to(out->fd);
	out->is_nameless = access(link, F_OK) == 0;
	if (!out->is_nameless) {
		fd_close(&out->fd);
		if (!take_temporary_name(out, mode))
			return;
		out->sweeper = sweeper_start(remove_file, out->temporary);
	}
	permissions_copy(model, ACCESSPERMS, out->fd);
}

// Renaming onto a link would replace the link, not the file that it names. That file need not exist
// yet, so realpath() will not do.
static char *follow_links(const char *path)
{
	enum { MAX_LINKS = 40 };
	char *followed = string_copy(path);
	char target[PATH_MAX];
	ssize_t size;
	for (int i = 0;
	     i < MAX_LINKS && (size = readlink(followed, target, sizeof(target) - 1)) > 0; i++) {
		target[size] = '\0';
		AUTO_FREE char *link = followed;
		followed = *target == '/' ? string_copy(target) : beside_path(link, target);
	}
	return followed;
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
	return output_open_like(path, path, result);
}

struct error *output_open_like(const char *path, const char *model, struct output **result)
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
	// A file that was deleted, as behind /dev/fd/3, has no name to replace.
	out->is_regular = !exists || (S_ISREG(info.st_mode) && info.st_nlink);
	out->name = string_copy(path);
	out->path = out->is_regular ? follow_links(path) : string_copy(path);
	if (out->is_regular)
		open_unpublished(out, exists ? path : model);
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

// Renames `path` to `old`, or returns false with errno set. The moved file keeps no permission that
// the earlier file at `old` lacked.
static bool move_aside(const char *path, const char *old)
{
	struct stat moved;
	struct stat replaced;
	if (lstat(path, &moved) == 0 && S_ISREG(moved.st_mode) && lstat(old, &replaced) == 0 &&
	    moved.st_mode & ~replaced.st_mode & ACCESSPERMS)
		chmod(path, moved.st_mode & replaced.st_mode & ACCESSPERMS);
	return rename(path, old) == 0;
}

// linkat() cannot replace a file, so if the name is taken, a nameless file gets a temporary name
// first and is then renamed.
static bool take_name(struct output *out)
{
	if (out->is_nameless && name_nameless(out, out->path))
		return true;
	if ((out->is_nameless && !take_temporary_name(out, 0)) ||
	    rename(out->temporary, out->path) != 0)
		return false;
	sweeper_cancel(&out->sweeper);
	free(take(&out->temporary));
	return true;
}

static struct error *replace(struct output *out, bool keep_old)
{
	AUTO_FREE char *old = string_format("%s.old", out->path);
	bool is_moved = keep_old && move_aside(out->path, old);
	if (keep_old && !is_moved && errno != ENOENT)
		return write_error(errno, old);
	if (take_name(out))
		return NULL;
	struct error *err = write_error(errno, out->path);
	if (is_moved)
		rename(old, out->path);
	return err;
}

struct error *output_publish(struct output *out, bool keep_old)
{
	if (!out->is_nameless && !out->temporary)
		return NULL;
	// Copy the permissions again, as those of the replaced file may have changed during a long
	// run.
	permissions_copy(out->path, ACCESSPERMS, out->fd);
	// Block signals, so that Ctrl+C cannot come between moving the old file aside and naming
	// the new one.
	sigset_t all;
	sigset_t mask;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &mask);
	struct error *err = replace(out, keep_old);
	pthread_sigmask(SIG_SETMASK, &mask, NULL);
	return err;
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
	// A file server may report a failed write only at a close, and closing a duplicate
	// descriptor is enough to find out.
	int copy = fcntl(out->fd, F_DUPFD_CLOEXEC, 0);
	if (copy >= 0 && close(copy) != 0)
		return write_error(errno, out->path);
	err = output_publish(out, false);
	return err || close(fd_take(&out->fd)) == 0 ? err : write_error(errno, out->path);
}

void output_free(struct output *out)
{
	if (!out)
		return;
	release_gzip(out);
	fd_close(&out->fd);
	if (out->temporary)
		unlink(out->temporary);
	sweeper_cancel(&out->sweeper);
	free(out->temporary);
	free(out->name);
	free(out->path);
	free(out->pending.items);
	free(out);
}
