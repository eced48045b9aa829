#include "symbols/source_files.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <xxhash.h>

#include "base/text.h"

enum { MAX_SOURCE_SIZE = 32 << 20 };

static bool has_source_ending(const char *path)
{
	static const char *const endings[] = {
		".c",	".h",	".cc",	  ".cpp", ".cxx", ".c++", ".hh", ".hpp", ".hxx", ".h++",
		".tcc", ".inl", ".ipp",	  ".inc", ".def", ".m",	  ".mm", ".cu",	 ".cuh", ".s",
		".asm", ".rs",	".lean",  ".zig", ".go",  ".d",	  ".f",	 ".f90", ".f95", ".adb",
		".ads", ".pas", ".swift", ".ml",  ".hs",  ".nim", ".y",	 ".l",	 ".pyx",
	};
	for (size_t i = 0; i < COUNT_OF(endings); i++)
		if (text_ends_with_any_case(path, endings[i]))
			return true;
	return false;
}

// The C++ library's headers have no ending.
static bool is_source_name(const char *path)
{
	return has_source_ending(path) ||
	       (strstr(path, "/include/c++/") && !strchr(path_base_name(path), '.'));
}

// A path to read the file by, or NULL unless it leads to a source file. The caller owns it.
static char *real_source_path(const char *path)
{
	struct stat info;
	if (path[0] != '/' || lstat(path, &info) != 0)
		return NULL;
	// Resolving takes a system call for each folder, and only a link can change the ending.
	if (S_ISREG(info.st_mode) && has_source_ending(path))
		return info.st_size <= MAX_SOURCE_SIZE ? string_copy(path) : NULL;
	AUTO_FREE char *real = realpath(path, NULL);
	bool is_source = real && is_source_name(real) && stat(real, &info) == 0 &&
			 S_ISREG(info.st_mode) && info.st_size <= MAX_SOURCE_SIZE;
	return is_source ? take(&real) : NULL;
}

bool source_file_read_unchecked(const char *path, struct buffer *out)
{
	AUTO_FREE char *real = real_source_path(path);
	return real && buffer_read_file(out, real) == 0;
}

// Reads the file in pieces, because fresh memory for a large file would cost more than reading and
// hashing it.
static bool digest_source(const char *path, uint64_t *digest)
{
	AUTO_FREE char *real = real_source_path(path);
	AUTO(fd_close) int fd = real ? open(real, O_RDONLY | O_CLOEXEC) : -1;
	if (fd < 0)
		return false;
	XXH3_state_t *state = XXH3_createState();
	if (!state)
		abort();
	XXH3_64bits_reset(state);
	char piece[1 << 16];
	ssize_t got;
	while ((got = TEMP_FAILURE_RETRY(read(fd, piece, sizeof(piece)))) > 0)
		XXH3_64bits_update(state, piece, got);
	*digest = XXH3_64bits_digest(state);
	XXH3_freeState(state);
	return got == 0;
}

static void record_one(struct recording *rec, text_id path, struct map *seen)
{
	uint64_t digest;
	if (path && (*map_slot(seen, path))++ == 0 &&
	    digest_source(recording_text(rec, path), &digest))
		array_push(&rec->source_files, (struct source_file){ path, digest });
}

void source_files_record(struct recording *rec)
{
	AUTO(map_release) struct map seen = { 0 };
	array_for_each (frame, &rec->frames)
		record_one(rec, frame->file, &seen);
	array_for_each (function, &rec->functions)
		record_one(rec, function->file, &seen);
}

struct error *source_file_read(const struct recording *rec, const char *path, struct buffer *out)
{
	bool was_read = false;
	// A merged recording may know several versions.
	for (size_t i = 1; i < rec->source_files.count; i++) {
		const struct source_file *source = &rec->source_files.items[i];
		if (!text_equal(recording_text(rec, source->path), path))
			continue;
		if (!was_read && !source_file_read_unchecked(path, out))
			break;
		was_read = true;
		if (XXH3_64bits(out->items, out->count) == source->digest)
			return NULL;
	}
	out->count = 0;
	return was_read
		       ? error_new("%s has changed since the recording", path)
		       : error_new(
				 "%s is no source file of this recording, or is not on this machine",
				 path);
}
