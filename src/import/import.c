#include "import/import.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <zlib.h>

#include "base/clock.h"
#include "base/text.h"
#include "demangle/demangle.h"

enum { HEAD_SIZE = 1 << 20, MAX_GIB = 4 };

// The first that recognizes a file wins. Folded stacks have the loosest form, so they come last.
static const struct importer importers[] = {
	{ "perf.data", perf_recognizes, perf_read },
	{ "Firefox Profiler JSON", firefox_recognizes, firefox_read },
	{ "pprof", pprof_recognizes, pprof_read },
	{ "callgrind", callgrind_recognizes, callgrind_read },
	{ "folded stacks", folded_recognizes, folded_read },
};

static void stream_close(gzFile *stream)
{
	if (*stream)
		gzclose(*stream);
}

// Stops at the end, or once there are `wanted` bytes.
static struct error *read_until(gzFile stream, size_t wanted, struct buffer *bytes,
				struct import_source *source)
{
	for (int got = 1; got && bytes->count < wanted; bytes->count += got) {
		array_reserve(bytes, bytes->count + HEAD_SIZE);
		got = gzread(stream, bytes->items + bytes->count, HEAD_SIZE);
		int code;
		gzerror(stream, &code);
		if (code == Z_ERRNO)
			return error_os(errno, "cannot read %s", source->path);
		if (code != Z_OK)
			return error_advise(error_new("%s is a damaged gzip file", source->path),
					    "copy it again");
	}
	source->bytes = buffer_text(bytes);
	source->size = bytes->count;
	return NULL;
}

static struct error *convert(const struct importer *importer, const struct import_source *source,
			     struct recording_file **out)
{
	AUTO(output_drop) struct output *scratch = NULL;
	AUTO(recording_drop) struct recording *rec = recording_new();
	recording_add_fact(rec, "imported", importer->name);
	struct error *err = output_to_memory(source->path, &scratch);
	if (!err)
		err = importer->read(source, rec, scratch);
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

struct error *import_file(int fd, const char *path, struct recording_file **out)
{
	struct stat info;
	AUTO(stream_close) gzFile stream = gzdopen(fcntl(fd, F_DUPFD_CLOEXEC, 0), "rb");
	if (!stream || fstat(fd, &info) != 0)
		return error_os(errno, "cannot read %s", path);
	AUTO_BUFFER struct buffer bytes = { 0 };
	struct import_source source = { path, .mtime_ns = timespec_to_ns(info.st_mtim) };
	struct error *err = read_until(stream, HEAD_SIZE, &bytes, &source);
	const struct importer *importer = importers;
	while (!err && !importer->recognizes(&source))
		if (++importer == importers + COUNT_OF(importers))
			return NULL;
	if (!err && gzdirect(stream) && S_ISREG(info.st_mode) && info.st_size > HEAD_SIZE) {
		source.size = info.st_size;
		return convert_mapped(importer, fd, &source, out);
	}
	uint64_t limit = (uint64_t)MAX_GIB << 30;
	if (!err && (uint64_t)info.st_size < limit)
		err = read_until(stream, limit, &bytes, &source);
	if (!err && MAX((uint64_t)info.st_size, bytes.count) >= limit)
		err = error_advise(error_new("%s is too large to import", path),
				   "save it as a file without gzip; the limit is %d GiB otherwise",
				   MAX_GIB);
	return err ?: convert(importer, &source, out);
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
