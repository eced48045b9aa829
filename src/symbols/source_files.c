#include "symbols/source_files.h"

#include <sys/stat.h>
#include <xxhash.h>

#include "base/text.h"

enum { MAX_SOURCE_SIZE = 32 << 20 };

static bool is_source_name(const char *path)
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
	// The C++ library's headers have no ending.
	return strstr(path, "/include/c++/") && !strchr(path_base_name(path), '.');
}

bool source_file_read_unchecked(const char *path, struct buffer *out)
{
	// The name that counts is the one behind all links.
	AUTO_FREE char *real = path[0] == '/' ? realpath(path, NULL) : NULL;
	struct stat info;
	return real && is_source_name(real) && stat(real, &info) == 0 && S_ISREG(info.st_mode) &&
	       info.st_size <= MAX_SOURCE_SIZE && buffer_read_file(out, real) == 0;
}

static void record_one(struct recording *rec, text_id path, struct map *seen,
		       struct buffer *contents)
{
	contents->count = 0;
	if (path && (*map_slot(seen, path))++ == 0 &&
	    source_file_read_unchecked(recording_text(rec, path), contents))
		array_push(&rec->source_files,
			   (struct source_file){ path,
						 XXH3_64bits(contents->items, contents->count) });
}

void source_files_record(struct recording *rec)
{
	AUTO(map_release) struct map seen = { 0 };
	AUTO_BUFFER struct buffer contents = { 0 };
	array_for_each (frame, &rec->frames)
		record_one(rec, frame->file, &seen, &contents);
	array_for_each (function, &rec->functions)
		record_one(rec, function->file, &seen, &contents);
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
