// libdw would inflate every compressed section, slowly, and older versions do not know zstd.
// So a file with such sections is replaced by an image in memory that has only those we read.
#include "elf/dwarf.h"

#include <libdeflate.h>
#include <sys/mman.h>
#include <zstd.h>

#include "base/cursor.h"
#include "base/text.h"
#include "base/thread.h"
#include "elf/debug_file.h"
#include "elf/expanded_cache.h"

enum { STORED_PLAIN, STORED_ZLIB = 1, STORED_ZSTD = 2 }; // as in a compression header

#define MAX_EXPANDED_SIZE (UINT64_C(16) << 30)
// No valid section expands more: zstd needs 4 bytes for a block of 128 KiB, and zlib needs more.
enum { MAX_RATIO = 32768 };

struct stored_section {
	uint32_t method;
	struct cursor bytes;
	uint64_t expanded_size;
	uint32_t name_offset;
};

// "info" for .debug_info and .zdebug_info, or NULL.
static const char *dwarf_section_kind(const char *name)
{
	if (text_starts_with(name, ".debug_") || text_starts_with(name, ".zdebug_"))
		return strchr(name, '_') + 1;
	return NULL;
}

static bool has_dwarf_section(const struct binary *binary, const char *wanted)
{
	for (struct section section = { 0 }; binary && binary_next_section(binary, &section);) {
		const char *kind = dwarf_section_kind(section.name);
		if (kind && text_equal(kind, wanted))
			return true;
	}
	return false;
}

struct binary *binary_with_dwarf_section(struct binary *binary, const char *name)
{
	if (has_dwarf_section(binary, name))
		return binary;
	return has_dwarf_section(binary_debug_file(binary), name) ? binary->debug_file : NULL;
}

static bool is_needed(const char *kind)
{
	static const char *const needed[] = { "abbrev", "aranges",  "addr", "cu_index",
					      "frame",	"info",	    "line", "line_str",
					      "ranges", "rnglists", "str",  "str_offsets",
					      "types" };
	// The sections of split units end in .dwo.
	for (size_t i = 0; kind && i < COUNT_OF(needed); i++)
		if (text_starts_with(kind, needed[i]) && strcspn(kind, ".") == strlen(needed[i]))
			return true;
	return false;
}

static struct stored_section describe(const struct section *section)
{
	struct stored_section stored = {
		.bytes = cursor_over(section->bytes, section->header.sh_size),
		.expanded_size = section->header.sh_size,
	};
	if (section->header.sh_flags & SHF_COMPRESSED) {
		stored.method = cursor_u32(&stored.bytes);
		cursor_u32(&stored.bytes);
		stored.expanded_size = cursor_u64(&stored.bytes);
		cursor_u64(&stored.bytes);
	} else if (text_starts_with(section->name, ".zdebug_")) {
		stored.method = STORED_ZLIB;
		cursor_bytes(&stored.bytes, strlen("ZLIB"));
		stored.expanded_size = __builtin_bswap64(cursor_u64(&stored.bytes));
	}
	return stored;
}

static bool expand_section(const struct stored_section *stored, void *out)
{
	size_t size = cursor_left(&stored->bytes);
	if (stored->method == STORED_PLAIN && size == stored->expanded_size) {
		memcpy(out, stored->bytes.at, size);
		return true;
	}
	if (stored->method == STORED_ZSTD)
		return ZSTD_decompress(out, stored->expanded_size, stored->bytes.at, size) ==
		       stored->expanded_size;
	struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
	bool expanded =
		inflater && stored->method == STORED_ZLIB &&
		libdeflate_zlib_decompress(inflater, stored->bytes.at, size, out,
					   stored->expanded_size, NULL) == LIBDEFLATE_SUCCESS;
	libdeflate_free_decompressor(inflater);
	return expanded;
}

// The layout is: file header, section headers, contents. The last section holds the names.
static void build_image(struct binary *binary, const struct stored_section *sections, size_t count)
{
	size_t offset = sizeof(Elf64_Ehdr) + (count + 1) * sizeof(Elf64_Shdr);
	uint64_t size = offset;
	for (size_t i = 0; i < count; i++) {
		if (sections[i].expanded_size / MAX_RATIO > cursor_left(&sections[i].bytes))
			return;
		size += MIN(sections[i].expanded_size, MAX_EXPANDED_SIZE);
	}
	AUTO_FREE char *image =
		size < MAX_EXPANDED_SIZE && count < SHN_LORESERVE ? calloc(1, size) : NULL;
	if (!image)
		return;
	prefer_huge_pages(image, size);
	Elf64_Ehdr *file_header = memcpy(image, binary->image, sizeof(*file_header));
	file_header->e_phoff = file_header->e_phnum = 0;
	file_header->e_shoff = sizeof(*file_header);
	file_header->e_shnum = count + 1;
	file_header->e_shstrndx = count;
	Elf64_Shdr *headers = (Elf64_Shdr *)(file_header + 1) + 1;
	for (size_t i = 0; i < count; offset += sections[i++].expanded_size) {
		if (!expand_section(&sections[i], image + offset))
			return;
		headers[i] = (Elf64_Shdr){ .sh_name = sections[i].name_offset,
					   .sh_type = i + 1 == count ? SHT_STRTAB : SHT_PROGBITS,
					   .sh_offset = offset,
					   .sh_size = sections[i].expanded_size };
	}
	error_free(binary_adopt_image(take(&image), size, binary->path, &binary->expanded));
}

static void expand_sections(struct binary *binary, const uint8_t *file)
{
	AUTO_ARRAY ARRAY(struct stored_section) sections = { 0 };
	AUTO_BUFFER struct buffer names = { 0 };
	buffer_add_char(&names, '\0');
	bool any_compressed = false;
	for (struct section section = { 0 }; binary_next_section(binary, &section);) {
		const char *kind = dwarf_section_kind(section.name);
		if (!is_needed(kind))
			continue;
		section.bytes = file + section.header.sh_offset;
		struct stored_section stored = describe(&section);
		stored.name_offset = names.count;
		buffer_format(&names, ".debug_%s", kind);
		buffer_add_char(&names, '\0');
		any_compressed |= stored.method != STORED_PLAIN;
		array_push(&sections, stored);
	}
	array_push(&sections,
		   (struct stored_section){ .bytes = cursor_over(names.items, names.count),
					    .expanded_size = names.count });
	if (!any_compressed)
		return;
	uint64_t key = expanded_cache_key(binary->fd, binary->size);
	binary->expanded = expanded_cache_open(key, binary->path);
	if (binary->expanded)
		return;
	build_image(binary, sections.items, sections.count);
	binary->key_to_store = key;
}

// The compressed bytes are read once, so they are read through a temporary mapping.
static void expand_if_compressed(struct binary *binary)
{
	void *file = mmap(NULL, binary->size, PROT_READ, MAP_PRIVATE, binary->fd, 0);
	expand_sections(binary, file == MAP_FAILED ? binary->image : file);
	if (file != MAP_FAILED)
		munmap(file, binary->size);
}

static void *expand(void *binary)
{
	expand_if_compressed(binary);
	return NULL;
}

// Only small files are decompressed ahead, since that is too little work to disturb the program
// that is being measured.
void binary_expand_dwarf_ahead(struct binary *binary)
{
	enum { MAX_SIZE = 8 << 20 };
	struct binary *holder = binary_with_dwarf_section(binary, "info");
	struct section info;
	if (holder && holder->arch && holder->size <= MAX_SIZE && !holder->sought_expanded &&
	    !holder->is_expanding && binary_find_section(holder, ".debug_info", &info) &&
	    (info.header.sh_flags & SHF_COMPRESSED))
		holder->is_expanding = thread_start(&holder->expander, expand, holder) == 0;
}

// The file, or its image in memory if it has compressed sections.
static Elf *plain_elf(struct binary *binary)
{
	if (binary->is_expanding)
		pthread_join(binary->expander, NULL);
	else if (binary->arch && !binary->sought_expanded)
		expand_if_compressed(binary);
	// Not in the background, where the running program might see the file appear.
	if (binary->key_to_store && binary->expanded && !binary_was_overwritten(binary))
		expanded_cache_store(binary->key_to_store, binary->expanded->image,
				     binary->expanded->size);
	binary->key_to_store = 0;
	binary->is_expanding = false;
	binary->sought_expanded = true;
	return binary->expanded ? binary->expanded->elf : binary->elf;
}

Dwarf *binary_dwarf(struct binary *binary)
{
	if (!binary->sought_dwarf)
		binary->dwarf = dwarf_begin_elf(plain_elf(binary), DWARF_C_READ, NULL);
	binary->sought_dwarf = true;
	return binary->dwarf;
}

// It asks libelf, which has the sections that libdw has inflated in a file of another architecture.
struct cursor binary_dwarf_section(struct binary *binary, const char *wanted, size_t skipped)
{
	Elf *elf = plain_elf(binary);
	size_t names = 0;
	elf_getshdrstrndx(elf, &names);
	for (Elf_Scn *handle = NULL; (handle = elf_nextscn(elf, handle));) {
		GElf_Shdr header;
		const char *name = gelf_getshdr(handle, &header)
					   ? elf_strptr(elf, names, header.sh_name)
					   : NULL;
		const char *kind = name ? dwarf_section_kind(name) : NULL;
		Elf_Data *data = kind && text_equal(kind, wanted) && !skipped--
					 ? elf_getdata(handle, NULL)
					 : NULL;
		if (data)
			return cursor_over(data->d_buf, data->d_size);
	}
	return cursor_over(NULL, 0);
}

// libdw assumes that .eh_frame lies in the same segment as its search table.
static bool has_usable_search_table(const struct binary *binary)
{
	struct section frames;
	bool has_section = binary_find_section(binary, ".eh_frame", &frames);
	array_for_each (segment, &binary->segments)
		if (segment->p_type == PT_GNU_EH_FRAME)
			return !has_section || frames.header.sh_addr - frames.header.sh_offset ==
						       segment->p_vaddr - segment->p_offset;
	return false;
}

// Given section headers, libdw misses the search table in some layouts, such as that of rustc's own
// libraries, and then indexes every entry. Shown none, it finds the table through its segment.
Dwarf_CFI *binary_open_eh_frame(struct binary *binary)
{
	if (!binary->patched_image && binary->arch && binary->fd >= 0 &&
	    has_usable_search_table(binary)) {
		Elf64_Ehdr *header = mmap(NULL, binary->size, PROT_READ | PROT_WRITE,
					  MAP_PRIVATE | MAP_NORESERVE, binary->fd, 0);
		if (header != MAP_FAILED) {
			header->e_shoff = header->e_shnum = header->e_shstrndx = 0;
			binary->patched_image = header;
			binary->without_sections = elf_memory(binary->patched_image, binary->size);
		}
	}
	return dwarf_getcfi_elf(binary->without_sections) ?: dwarf_getcfi_elf(binary->elf);
}
