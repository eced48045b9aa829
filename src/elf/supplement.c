#include "elf/supplement.h"

#include "base/text.h"
#include "elf/debug_file.h"
#include "elf/debuginfod.h"
#include "elf/search.h"

enum { MAX_ID_SIZE = 64 };

struct link {
	const char *path;
	char id[2 * MAX_ID_SIZE + 1]; // in hex
	bool is_supplement;
};

// Reads GNU's .gnu_debugaltlink, which has a path and a build id, or DWARF 5's .debug_sup, where a
// checksum plays that part and the supplementary file has the same section.
static bool read_link(const struct binary *file, struct link *out)
{
	*out = (struct link){ 0 };
	struct section section;
	bool is_gnu = binary_find_section(file, ".gnu_debugaltlink", &section);
	if (!is_gnu && !binary_find_section(file, ".debug_sup", &section))
		return false;
	struct cursor c = cursor_over(section.bytes, section.header.sh_size);
	if (!is_gnu) {
		cursor_bytes(&c, 2); // the version
		out->is_supplement = cursor_u8(&c);
	}
	out->path = cursor_text(&c);
	uint64_t size = is_gnu ? cursor_left(&c) : cursor_varint(&c);
	for (size_t i = 0; i < MIN(size, MAX_ID_SIZE); i++)
		snprintf(out->id + 2 * i, 3, "%02x", cursor_u8(&c));
	return !c.overrun;
}

const char *binary_supplement_path(const struct binary *holder)
{
	struct link link;
	return read_link(holder, &link) && !link.is_supplement ? link.path : NULL;
}

static struct binary *open_if_it_matches(const char *path, const struct link *wanted)
{
	AUTO(binary_drop) struct binary *file = NULL;
	if (path)
		error_free(binary_open(path, &file));
	struct link own;
	bool matches = file && (read_link(file, &own) && own.is_supplement
					? text_equal(own.id, wanted->id)
					: *wanted->id && text_equal(file->build_id, wanted->id));
	return matches ? take(&file) : NULL;
}

struct binary *binary_open_supplement(const struct binary *binary, const struct binary *holder)
{
	struct link link;
	if (!read_link(holder, &link) || link.is_supplement)
		return NULL;
	AUTO(string_list_release) struct string_list paths = { 0 };
	debug_paths_by_name(binary, holder, link.path, &paths);
	if (strlen(link.id) > 2)
		debug_paths_by_build_id(binary, link.id, &paths);
	array_for_each (path, &paths) {
		struct binary *file = open_if_it_matches(*path, &link);
		if (file)
			return file;
	}
	AUTO_FREE char *fetched = debuginfod_fetch(DEBUGINFOD_DEBUG_FILE, link.id);
	return open_if_it_matches(fetched, &link);
}
