#include "recording/process_files.h"

#include "base/text.h"

enum { MAX_LISTED = 3 };

const char *process_next_file(const struct recording *rec, uint32_t process, size_t *position)
{
	struct interned files = intern_get(&rec->strings, rec->processes.items[process].files);
	if (*position >= files.size)
		return NULL;
	const char *file = files.bytes + *position;
	*position += strlen(file) + 1;
	return file;
}

// A compiler is also given files that it writes or includes, which say less.
static bool is_compiled(const char *path)
{
	static const char *const endings[] = { ".c",	".cc",	  ".cpp", ".cxx", ".rs",
					       ".lean", ".go",	  ".zig", ".f90", ".cu",
					       ".m",	".swift", ".hs",  ".ml" };
	for (size_t i = 0; i < COUNT_OF(endings); i++)
		if (text_ends_with_any_case(path, endings[i]))
			return true;
	return false;
}

static const char *from_run_folder(const struct recording *rec, const char *path)
{
	const char *folder = recording_fact(rec, FACT_FOLDER) ?: "";
	size_t length = strlen(folder);
	return length && text_starts_with(path, folder) && path[length] == '/' ? path + length + 1
									       : path;
}

// How much a file says about the work of its process. A linker is first given the system's files.
static int rank_of(const struct recording *rec, const char *path)
{
	return is_compiled(path) ? 2 : *from_run_folder(rec, path) != '/';
}

// Appends up to `most` files of the best rank, and returns how many are left out.
static size_t add_files(const struct recording *rec, uint32_t process, size_t most,
			struct buffer *out)
{
	size_t count = 0, listed = 0;
	int best = 0;
	const char *file;
	for (size_t position = 0; (file = process_next_file(rec, process, &position)); count++)
		best = MAX(best, rank_of(rec, file));
	for (size_t position = 0;
	     listed < most && (file = process_next_file(rec, process, &position));) {
		if (rank_of(rec, file) < best)
			continue;
		buffer_format(out, "%s%s", out->count ? " " : "", from_run_folder(rec, file));
		listed++;
	}
	return count - listed;
}

char *process_files_summary(const struct recording *rec, uint32_t process)
{
	struct buffer out = { 0 };
	size_t left_out = add_files(rec, process, MAX_LISTED, &out);
	if (left_out)
		buffer_format(&out, " and %zu more", left_out);
	return buffer_take_text(&out);
}

static bool has_several_processes(const struct recording *rec)
{
	for (size_t row = 2; row < rec->processes.count; row++)
		if (rec->processes.items[row].pid &&
		    rec->processes.items[row].pid != rec->processes.items[1].pid)
			return true;
	return false;
}

char *process_title(const struct recording *rec, uint32_t process, text_id name)
{
	struct buffer out = { 0 };
	buffer_add_text(&out, recording_text(rec, name));
	if (rec->processes.items[process].files && has_several_processes(rec))
		add_files(rec, process, 1, &out);
	return buffer_take_text(&out);
}
