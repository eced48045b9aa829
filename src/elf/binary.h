// An opened ELF file. One thread at a time may use it. Addresses are the file's own.
#pragma once

#include <elfutils/libdw.h>
#include <gelf.h>
#include <pthread.h>
#include <sys/stat.h>

#include "arch/arch.h"
#include "base/array.h"
#include "base/cursor.h"
#include "base/error.h"

struct binary {
	char *path;
	// The path of the root folder that `path` is relative to, as for a container, or NULL for
	// sear's own root.
	const char *root;
	Elf *elf;
	const uint8_t *image;
	size_t size;
	const struct arch *arch; // NULL if sear does not support the architecture
	uint64_t entry;
	bool is_executable; // as opposed to a library that others load
	bool sections_damaged;
	char *build_id; // lower-case hex, or ""
	ARRAY(GElf_Phdr) segments;

	int fd; // -1 for an image in memory
	struct stat opened_as;
	void *owned_image;

	// Filled on first use by debug_file.h and dwarf.h.
	struct binary *debug_file, *mini_debug_info, *expanded;
	bool sought_debug_file, sought_mini_debug_info, sought_expanded, sought_dwarf;
	Dwarf *dwarf;
	pthread_t expander;
	bool is_expanding;
	uint64_t key_to_store; // of an image that is not in the cache yet
	Elf *without_sections;
	void *patched_image;
};

struct error *binary_open(const char *path, struct binary **out);
// These own `fd` or `image` (from malloc) from the call on, even if it fails.
struct error *binary_adopt_fd(int fd, const char *path, struct binary **out);
struct error *binary_adopt_image(void *image, size_t size, const char *path, struct binary **out);
void binary_free(struct binary *binary);
DEFINE_DROP(binary)

// Gives back the memory that reading a large file has taken. Its bytes stay readable.
void binary_release_pages(const struct binary *binary);

// Whether the file was written to since it was opened, so that nothing in it can be trusted.
bool binary_was_overwritten(const struct binary *binary);
bool same_file_contents(const struct stat *before, const struct stat *after);

// What to add to a file offset in this executable mapping to get an address.
bool binary_offset_to_address(const struct binary *binary, uint64_t offset, uint64_t size,
			      uint64_t *difference);

// The loaded segment whose bytes in the file include this address, or NULL.
const GElf_Phdr *binary_segment_at(const struct binary *binary, uint64_t address);
// The bytes from this address to the end of that segment, or none.
struct cursor binary_bytes_at(const struct binary *binary, uint64_t address);
// The executable bytes from this address to the end of their segment; none if it is no code.
struct cursor binary_code_at(const struct binary *binary, uint64_t address);

struct section {
	Elf_Scn *handle;
	GElf_Shdr header;
	const char *name;
	const uint8_t *bytes; // header.sh_size of them, as stored
};

// Walks the sections that have contents in the file. Start with a zeroed `section`.
bool binary_next_section(const struct binary *binary, struct section *section);
bool binary_find_section(const struct binary *binary, const char *name, struct section *out);

// Walks the names in its dynamic entries with a tag such as DT_NEEDED: start with *position = 0,
// and stop at NULL.
const char *binary_next_dynamic_name(const struct binary *binary, int64_t tag, int *position);
