#include "elf/debug_file.h"

#include <elfutils/libdwelf.h>
#include <libdeflate.h>
#include <lzma.h>

#include "base/text.h"

#define SYSTEM_DEBUG_FOLDER "/usr/lib/debug"

enum { MINI_DEBUG_INFO_MAX_SIZE = 256 << 20 };

// Owns `path`. Keeps the file only if it belongs to this very build.
static bool try_debug_file(struct binary *binary, char *path, uint32_t link_checksum)
{
	AUTO(binary_drop) struct binary *candidate = NULL;
	error_free(binary_open(path, &candidate));
	bool is_itself = text_equal(path, binary->path);
	free(path);
	if (!candidate || is_itself)
		return false;
	if (*binary->build_id
		    ? text_equal(binary->build_id, candidate->build_id)
		    : libdeflate_crc32(0, candidate->image, candidate->size) == link_checksum)
		binary->debug_file = take(&candidate);
	return binary->debug_file;
}

struct binary *binary_debug_file(struct binary *binary)
{
	if (binary->sought_debug_file)
		return binary->debug_file;
	binary->sought_debug_file = true;
	const char *id = binary->build_id;
	if (*id &&
	    try_debug_file(
		    binary,
		    string_format(SYSTEM_DEBUG_FOLDER "/.build-id/%.2s/%s.debug", id, id + 2), 0))
		return binary->debug_file;

	static const struct {
		const char *before, *after;
	} folders[] = { { "", "" }, { "", ".debug/" }, { SYSTEM_DEBUG_FOLDER, "" } };
	GElf_Word checksum;
	const char *link = dwelf_elf_gnu_debuglink(binary->elf, &checksum);
	int folder_length = (int)(path_base_name(binary->path) - binary->path);
	for (size_t i = 0; link && i < COUNT_OF(folders); i++)
		if (try_debug_file(binary,
				   string_format("%s%.*s%s%s", folders[i].before, folder_length,
						 binary->path, folders[i].after, link),
				   checksum))
			break;
	return binary->debug_file;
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
