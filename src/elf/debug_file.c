#include "elf/debug_file.h"

#include <elfutils/libdwelf.h>
#include <libdeflate.h>
#include <lzma.h>

#include "base/text.h"
#include "elf/debuginfod.h"
#include "elf/search.h"

enum { MINI_DEBUG_INFO_MAX_SIZE = 256 << 20 };

static bool has_dwarf(const struct binary *binary)
{
	struct section section;
	return binary && (binary_find_section(binary, ".debug_info", &section) ||
			  binary_find_section(binary, ".zdebug_info", &section));
}

// Keeps the file only if it belongs to this very build, and has symbols or DWARF.
static void try_debug_file(struct binary *binary, const char *path, uint32_t link_checksum)
{
	AUTO(binary_drop) struct binary *candidate = NULL;
	error_free(binary_open(path, &candidate));
	struct section symbols;
	if (!candidate || text_equal(path, binary->path) ||
	    !(has_dwarf(candidate) || binary_find_section(candidate, ".symtab", &symbols)))
		return;
	if (*binary->build_id
		    ? text_equal(binary->build_id, candidate->build_id)
		    : libdeflate_crc32(0, candidate->image, candidate->size) == link_checksum) {
		binary_free(binary->debug_file);
		binary->debug_file = take(&candidate);
	}
}

void debug_paths_by_build_id(const struct binary *binary, const char *id, struct string_list *paths)
{
	const char *roots[] = { binary->root ?: search_sysroot(), "" };
	for (size_t i = !*roots[0]; i < COUNT_OF(roots); i++)
		array_push(paths, string_format("%s" SYSTEM_DEBUG_FOLDER "/.build-id/%.2s/%s.debug",
						roots[i], id, id + 2));
	search_by_build_id(id, paths);
}

// `path` is the binary's, under that root.
static void add_paths_by_link(const char *root, const char *path, const char *link,
			      struct string_list *paths)
{
	AUTO_FREE char *own = string_copy_n(path, path_base_name(path) - path);
	array_push(paths, string_format("%s%s%s", root, own, link));
	array_push(paths, string_format("%s%s.debug/%s", root, own, link));
	array_push(paths, string_format("%s" SYSTEM_DEBUG_FOLDER "%s%s", root, own, link));
	array_for_each (folder, search_debug_folders())
		array_push(paths, string_format("%s/%s", *folder, link));
}

static void add_paths_beside(const char *file, const char *name, struct string_list *paths)
{
	int folder = (int)(path_base_name(file) - file);
	if (*name != '/')
		string_list_add_once(paths, string_format("%.*s%s", folder, file, name));
	string_list_add_once(paths, string_format("%.*s%s", folder, file, path_base_name(name)));
}

void debug_paths_by_name(const struct binary *binary, const struct binary *holder, const char *name,
			 struct string_list *paths)
{
	const char *root = binary->root ?: search_sysroot();
	if (*name == '/') {
		string_list_add_once(paths, string_format("%s%s", root, name));
		string_list_add_once(paths, string_copy(name));
		string_list_add_once(paths,
				     string_format("%s" SYSTEM_DEBUG_FOLDER "%s", root, name));
	}
	// A debug file is often found through a link in .build-id, and `name` is then relative to
	// the file that it leads to.
	AUTO_FREE char *real = realpath(holder->path, NULL);
	AUTO_FREE char *own = string_format("%s%s", binary->root ?: "", binary->path);
	add_paths_beside(real ?: holder->path, name, paths);
	add_paths_beside(holder->path, name, paths);
	add_paths_beside(own, name, paths);
	array_for_each (folder, search_debug_folders()) {
		string_list_add_once(paths, string_format("%s/%s", *folder, name));
		string_list_add_once(paths, string_format("%s/%s", *folder, path_base_name(name)));
	}
}

struct binary *binary_debug_file(struct binary *binary)
{
	if (binary->sought_debug_file)
		return binary->debug_file;
	binary->sought_debug_file = true;
	AUTO(string_list_release) struct string_list paths = { 0 };
	if (*binary->build_id)
		debug_paths_by_build_id(binary, binary->build_id, &paths);
	GElf_Word checksum = 0;
	const char *link = dwelf_elf_gnu_debuglink(binary->elf, &checksum);
	const char *sysroot =
		text_starts_with(binary->path, search_sysroot()) ? search_sysroot() : "";
	if (link && binary->root)
		add_paths_by_link(binary->root, binary->path, link, &paths);
	if (link)
		add_paths_by_link(sysroot, binary->path + strlen(sysroot), link, &paths);
	for (size_t i = 0; i < paths.count && !has_dwarf(binary->debug_file); i++)
		try_debug_file(binary, paths.items[i], checksum);
	return binary->debug_file;
}

void binary_fetch_debug_file(struct binary *binary)
{
	if (has_dwarf(binary) || binary_debug_file(binary))
		return;
	AUTO_FREE char *path = debuginfod_fetch(DEBUGINFOD_DEBUG_FILE, binary->build_id);
	if (path)
		try_debug_file(binary, path, 0);
}

static bool decompress_xz(const uint8_t *bytes, size_t size, struct buffer *out)
{
	lzma_stream stream = LZMA_STREAM_INIT;
	lzma_ret status = lzma_stream_decoder(&stream, MINI_DEBUG_INFO_MAX_SIZE, 0);
	stream.next_in = bytes;
	stream.avail_in = size;
	while (status == LZMA_OK && out->count < MINI_DEBUG_INFO_MAX_SIZE) {
		array_reserve(out, out->count + 65536);
		stream.next_out = (uint8_t *)out->items + out->count;
		stream.avail_out = out->capacity - out->count;
		status = lzma_code(&stream, LZMA_FINISH);
		out->count = stream.total_out;
	}
	lzma_end(&stream);
	return status == LZMA_STREAM_END;
}

struct binary *binary_mini_debug_info(struct binary *binary)
{
	struct section packed;
	AUTO_BUFFER struct buffer image = { 0 };
	if (!binary->sought_mini_debug_info &&
	    binary_find_section(binary, ".gnu_debugdata", &packed) &&
	    decompress_xz(packed.bytes, packed.header.sh_size, &image))
		error_free(binary_adopt_image(take(&image.items), image.count, binary->path,
					      &binary->mini_debug_info));
	binary->sought_mini_debug_info = true;
	return binary->mini_debug_info;
}
