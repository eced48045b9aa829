#include "import/import.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <zlib.h>

#include "base/clock.h"
#include "base/encoding.h"
#include "base/text.h"
#include "demangle/demangle.h"
#include "recording/limits.h"

enum { MAX_EXPANDED_GIB = 1, MAX_PIPED_GIB = 4 };
#define PLAIN_FILE_ADVICE "save it as a file without gzip, which may have any size"

// The first that recognizes a file wins. Folded stacks have the loosest form, so they come last.
static const struct importer importers[] = {
	{ "perf.data", perf_recognizes, perf_read },
	{ "Firefox Profiler JSON", firefox_recognizes, firefox_read },
	{ "Chrome trace JSON", chrome_recognizes, chrome_read },
	{ "gperftools CPU profile", gperftools_recognizes, gperftools_read },
	{ "pprof", pprof_recognizes, pprof_read },
	{ "callgrind", callgrind_recognizes, callgrind_read },
	{ "perf script text", perf_script_recognizes, perf_script_read },
	{ "folded stacks", folded_recognizes, folded_read },
};

char *import_list_formats(void)
{
	struct buffer list = { 0 };
	for (size_t i = 0; i < COUNT_OF(importers); i++)
		buffer_format(&list, "%s%s", importers[i].name,
			      i + 2 < COUNT_OF(importers)    ? ", "
			      : i + 2 == COUNT_OF(importers) ? " and "
							     : "");
	return buffer_take_text(&list);
}

static void stream_close(gzFile *stream)
{
	if (*stream)
		gzclose(*stream);
}

// Stops at the end, or once there are `wanted` bytes.
static struct error *read_until(gzFile stream, size_t wanted, const char *path,
				struct buffer *bytes)
{
	for (int got = 1; got && bytes->count < wanted; bytes->count += got) {
		// Grow the buffer by hand: array_reserve() doubles regardless of `wanted`, and
		// aborts if memory runs out.
		if (bytes->count + IMPORT_HEAD_SIZE >= bytes->capacity) {
			bytes->capacity = MIN(2 * bytes->count, wanted) + IMPORT_HEAD_SIZE + 1;
			char *larger = realloc(bytes->items, bytes->capacity);
			if (!larger)
				return error_advise(error_os(errno, "cannot read %s", path),
						    PLAIN_FILE_ADVICE);
			bytes->items = larger;
		}
		got = gzread(stream, bytes->items + bytes->count, IMPORT_HEAD_SIZE);
		int code;
		gzerror(stream, &code);
		if (code == Z_ERRNO)
			return error_os(errno, "cannot read %s", path);
		if (code != Z_OK)
			return error_advise(error_new("%s is a damaged gzip file", path),
					    "copy it again");
	}
	return NULL;
}

static struct error *read_rest(gzFile stream, const char *path, struct buffer *bytes)
{
	int limit_gib = gzdirect(stream) ? MAX_PIPED_GIB : MAX_EXPANDED_GIB;
	size_t limit = (size_t)limit_gib << 30;
	struct error *err = read_until(stream, limit + 1, path, bytes);
	if (err || bytes->count <= limit)
		return err;
	return error_advise(error_new("%s %s past the limit of %d GiB", path,
				      gzdirect(stream) ? "goes" : "expands", limit_gib),
			    PLAIN_FILE_ADVICE);
}

static struct error *convert(const struct importer *importer, const struct import_source *source,
			     struct recording_file **out)
{
	AUTO(output_drop) struct output *scratch = NULL;
	AUTO(recording_drop) struct recording *rec = recording_new();
	recording_add_fact(rec, FACT_IMPORTED, importer->name);
	struct error *err = output_to_memory(source->path, &scratch);
	if (!err)
		err = importer->read(source, rec, scratch);
	if (!err && (err = limits_check_names(rec)))
		return error_wrap(err, "%s", source->path);
	return err ?: recording_file_open_fd(scratch->fd, source->path, out);
}

static struct error *convert_mapped(const struct importer *importer, int fd,
				    struct import_source *source, struct recording_file **out)
{
	// The file covers the start of a larger, zeroed mapping, which gives the NUL.
	char *bytes = mmap(NULL, source->size + 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (bytes == MAP_FAILED)
		return error_os(errno, "cannot read %s", source->path);
	source->bytes = mmap(bytes, source->size, PROT_READ, MAP_PRIVATE | MAP_FIXED, fd, 0);
	struct error *err = source->bytes == MAP_FAILED
				    ? error_os(errno, "cannot read %s", source->path)
				    : convert(importer, source, out);
	munmap(bytes, source->size + 1);
	return err;
}

static const struct importer *importer_of(const struct import_source *source)
{
	for (size_t i = 0; i < COUNT_OF(importers); i++)
		if (importers[i].recognizes(source))
			return &importers[i];
	return NULL;
}

// Only UTF-16 has a NUL in every other byte of a line.
static bool is_unmarked_wide_text(const struct buffer *bytes)
{
	enum { TELLING_SIZE = 12 };
	for (size_t i = 0; i < TELLING_SIZE; i++)
		if (i >= bytes->count || !bytes->items[i] != (i % 2 == !!bytes->items[0]))
			return false;
	return true;
}

static struct import_source source_of(struct buffer *bytes, const char *path,
				      const struct stat *info)
{
	return (struct import_source){ path, buffer_text(bytes), bytes->count,
				       timespec_to_ns(info->st_mtim) };
}

struct error *import_file(int fd, const char *path, struct recording_file **out)
{
	struct stat info;
	AUTO(stream_close) gzFile stream = gzdopen(fcntl(fd, F_DUPFD_CLOEXEC, 0), "rb");
	if (!stream || fstat(fd, &info) != 0)
		return error_os(errno, "cannot read %s", path);
	AUTO_BUFFER struct buffer bytes = { 0 };
	struct error *err = read_until(stream, IMPORT_HEAD_SIZE, path, &bytes);
	bool is_wide = is_wide_text(&bytes);
	if (!err && is_wide)
		err = read_rest(stream, path, &bytes) ?: narrow_text(&bytes, path);
	if (err)
		return err;
	if (is_unmarked_wide_text(&bytes))
		return error_advise(
			error_new("%s looks like UTF-16 without a byte order mark", path),
			"save it as UTF-8");
	struct import_source source = source_of(&bytes, path, &info);
	const struct importer *importer = importer_of(&source);
	if (!importer)
		return NULL;
	if (!is_wide && gzdirect(stream) && S_ISREG(info.st_mode) &&
	    info.st_size > IMPORT_HEAD_SIZE) {
		source.size = info.st_size;
		return convert_mapped(importer, fd, &source, out);
	}
	err = read_rest(stream, path, &bytes);
	if (err)
		return err;
	source = source_of(&bytes, path, &info);
	return convert(importer, &source, out);
}

void import_name_functions(struct recording *rec)
{
	bool has_lean = false;
	array_for_each (function, &rec->functions)
		has_lean |= symbol_proves_lean(recording_text(rec, function->symbol));
	AUTO_BUFFER struct buffer name = { 0 };
	array_for_each (function, &rec->functions) {
		name.count = 0;
		function->name = demangle(&name, recording_text(rec, function->symbol), has_lean)
					 ? recording_intern(rec, buffer_text(&name))
					 : function->symbol;
	}
}
