#include "collect/common/partial_file.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/permissions.h"

void partial_file_open(struct partial_file *partial, const struct output *result)
{
	*partial = (struct partial_file){ 0 };
	if (!result->is_regular)
		return;
	AUTO_FREE char *path = string_format("%s" PARTIAL_ENDING, result->path);
	AUTO_FREE char *model = string_format("/proc/self/fd/%d", result->fd);
	struct stat info;
	mode_t most = lstat(path, &info) == 0 ? info.st_mode : ACCESSPERMS;
	AUTO(fd_close)
	int fd = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, S_IRUSR | S_IWUSR);
	if (fd < 0 || fstat(fd, &info) != 0 || !S_ISREG(info.st_mode) || info.st_nlink != 1)
		return;
	permissions_copy(model, most, fd);
	*partial = (struct partial_file){ take(&path), fd_take(&fd) };
}

struct output *partial_file_rewrite(struct partial_file *partial)
{
	if (!partial->path || ftruncate(partial->fd, 0) != 0)
		return NULL;
	partial->is_rewritten = true;
	return output_to_fd(partial->fd, partial->path);
}

void partial_file_replace(struct partial_file *partial,
			  struct error *(*write)(void *context, struct output *out), void *context)
{
	if (!partial->path)
		return;
	AUTO(output_drop) struct output *out = NULL;
	AUTO(error_drop) struct error *err = output_open(partial->path, &out) ?: write(context, out) ?: output_finish(out);
	partial->holds_results |= !err;
}

struct error *partial_file_close(struct partial_file *partial, struct error *err)
{
	if (!partial->path)
		return err;
	bool is_earlier_run = !partial->is_rewritten && lseek(partial->fd, 0, SEEK_END) > 0;
	if (err && partial->holds_results) {
		AUTO_FREE char *advice = take(&err->advice);
		err = error_advise(err, "%s%spart of the run is in %s", advice ?: "",
				   advice ? "; " : "", partial->path);
	} else if (!err || !is_earlier_run) {
		unlink(partial->path);
	}
	close(partial->fd);
	free(take(&partial->path));
	return err;
}

struct recording *partial_recording_new(const struct recording *rec)
{
	struct recording *copy = recording_new();
	for (size_t id = 1; id < intern_count(&rec->strings); id++) {
		struct interned text = intern_get(&rec->strings, id);
		intern_bytes(&copy->strings, text.bytes, text.size);
	}
	for (size_t row = 1; row < rec->facts.count; row++)
		array_push(&copy->facts, rec->facts.items[row]);
	recording_set_number(copy, FACT_INCOMPLETE, true);
	return copy;
}
