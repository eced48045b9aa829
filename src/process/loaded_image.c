#include "process/loaded_image.h"

#include <elf.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <xxhash.h>

#include "base/buffer.h"
#include "base/cursor.h"
#include "process/proc.h"

// The copies stay in sear's memory until it ends.
enum { MAX_COPIES = 64, MAX_TOTAL_SIZE = 256 << 20, MAX_SEGMENTS = 32 };

struct image {
	pid_t pid;
	uint64_t base; // where the process has the start of the file
	struct {
		Elf64_Ehdr file;
		Elf64_Phdr segments[MAX_SEGMENTS];
	} headers;
	uint64_t bias;
	struct buffer bytes;
};

struct segments {
	const Elf64_Phdr *items;
	size_t count;
};

static struct segments segments_of(const struct image *image)
{
	return (struct segments){ image->headers.segments, image->headers.file.e_phnum };
}

// The nearest mapping of the file's first page at or below the address, or 0. Some linkers let
// several segments share that page, and those mappings then adjoin.
static uint64_t find_base(pid_t pid, uint64_t address, uint64_t inode)
{
	AUTO_FREE char *path = string_format("/proc/%d/maps", pid);
	AUTO_BUFFER struct buffer text = { 0 };
	buffer_read_file(&text, path);
	uint64_t base = 0;
	uint64_t last_end = 0;
	for (char *rest = buffer_text(&text), *line; (line = strsep(&rest, "\n")) && *line;) {
		struct mapped_range range = mapped_range_parse(line);
		if (range.start > address)
			break;
		if (range.inode != inode || range.file_offset)
			continue;
		base = range.start == last_end ? base : range.start;
		last_end = range.end;
	}
	return base;
}

static bool read_headers(struct image *image)
{
	const Elf64_Ehdr *file = &image->headers.file;
	return process_read(image->pid, image->base, &image->headers, sizeof(image->headers)) ==
		       sizeof(image->headers) &&
	       !memcmp(file->e_ident, ELFMAG, SELFMAG) && file->e_ident[EI_CLASS] == ELFCLASS64 &&
	       file->e_phoff == sizeof(*file) && file->e_phnum <= MAX_SEGMENTS;
}

static bool read_segments(struct image *image, size_t max_size)
{
	struct segments segments = segments_of(image);
	array_for_each (segment, &segments) {
		if (segment->p_type != PT_LOAD)
			continue;
		if (!image->bytes.count)
			image->bias = image->base - (segment->p_vaddr - segment->p_offset);
		if (segment->p_offset > max_size ||
		    segment->p_filesz > max_size - segment->p_offset)
			return false;
		array_extend(&image->bytes, segment->p_offset + segment->p_filesz);
		if (process_read(image->pid, image->bias + segment->p_vaddr,
				 image->bytes.items + segment->p_offset,
				 segment->p_filesz) != segment->p_filesz)
			return false;
	}
	return image->bytes.count >= sizeof(Elf64_Ehdr);
}

// A section from this address to the end of its segment. Its size is 0 if there is none.
static Elf64_Shdr section_from(const struct image *image, uint64_t address, uint32_t type)
{
	struct segments segments = segments_of(image);
	array_for_each (segment, &segments) {
		uint64_t skipped = address - segment->p_vaddr;
		if (address && segment->p_type == PT_LOAD && skipped < segment->p_filesz)
			return (Elf64_Shdr){ .sh_type = type,
					     .sh_flags = SHF_ALLOC,
					     .sh_addr = address,
					     .sh_offset = segment->p_offset + skipped,
					     .sh_size = segment->p_filesz - skipped };
	}
	return (Elf64_Shdr){ 0 };
}

static struct cursor contents(const struct image *image, Elf64_Shdr section)
{
	return cursor_over(image->bytes.items + section.sh_offset, section.sh_size);
}

static Elf64_Shdr section_of_segment(const struct image *image, uint32_t type)
{
	struct segments segments = segments_of(image);
	array_for_each (segment, &segments)
		if (segment->p_type == type)
			return section_from(image, segment->p_vaddr, SHT_PROGBITS);
	return (Elf64_Shdr){ 0 };
}

static Elf64_Shdr dynamic_table(const struct image *image, uint64_t wanted, uint32_t type)
{
	struct cursor c = contents(image, section_of_segment(image, PT_DYNAMIC));
	for (uint64_t tag; (tag = cursor_u64(&c)) != DT_NULL;) {
		uint64_t address = cursor_u64(&c);
		// glibc's loader adds the bias to these entries, and musl's does not.
		if (tag == wanted)
			return section_from(
				image, address - (address >= image->bias ? image->bias : 0), type);
	}
	return (Elf64_Shdr){ 0 };
}

// Only the hash tables tell how many symbols there are.
static uint64_t count_symbols(const struct image *image)
{
	struct cursor c = contents(image, dynamic_table(image, DT_HASH, SHT_HASH));
	cursor_u32(&c);
	uint64_t count = cursor_u32(&c);
	if (count)
		return count;
	c = contents(image, dynamic_table(image, DT_GNU_HASH, SHT_GNU_HASH));
	uint32_t buckets = cursor_u32(&c);
	uint32_t first_hashed = cursor_u32(&c);
	uint32_t filter_words = cursor_u32(&c);
	cursor_bytes(&c, sizeof(uint32_t) + filter_words * sizeof(uint64_t));
	for (uint32_t i = 0; i < buckets && !c.overrun; i++) {
		uint32_t chain_start = cursor_u32(&c);
		count = MAX(count, chain_start);
	}
	// The last chain ends with an odd word.
	cursor_bytes(&c, (count - first_hashed) * sizeof(uint32_t));
	while (!(cursor_u32(&c) & 1) && !c.overrun)
		count++;
	return c.overrun ? 0 : count + 1;
}

// .eh_frame_hdr points to it with its second word, in the one encoding that linkers use.
static Elf64_Shdr unwind_section(const struct image *image)
{
	Elf64_Shdr index = section_of_segment(image, PT_GNU_EH_FRAME);
	struct cursor c = contents(image, index);
	if ((cursor_u32(&c) & 0xffff) != 0x1b01)
		return (Elf64_Shdr){ 0 };
	return section_from(image, index.sh_addr + sizeof(uint32_t) + (int32_t)cursor_u32(&c),
			    SHT_PROGBITS);
}

// The build id finds a copy of the file that has all its names. Of the segments with notes, it is
// in the one that is aligned to 4 bytes.
static Elf64_Shdr note_section(const struct image *image)
{
	struct segments segments = segments_of(image);
	array_for_each (segment, &segments) {
		if (segment->p_type != PT_NOTE || segment->p_align != sizeof(uint32_t))
			continue;
		Elf64_Shdr notes = section_from(image, segment->p_vaddr, SHT_NOTE);
		notes.sh_size = MIN(notes.sh_size, segment->p_filesz);
		notes.sh_addralign = segment->p_align;
		return notes;
	}
	return (Elf64_Shdr){ 0 };
}

static void add_sections(struct image *image)
{
	enum { NONE, NAMES, STRINGS, SYMBOLS, UNWIND_DATA, NOTES, COUNT };
	static const char *const names[COUNT] = { "",	     ".shstrtab", ".dynstr",
						  ".dynsym", ".eh_frame", ".note" };
	Elf64_Shdr sections[COUNT] = {
		[NAMES] = { .sh_type = SHT_STRTAB, .sh_offset = image->bytes.count },
		[STRINGS] = dynamic_table(image, DT_STRTAB, SHT_STRTAB),
		[SYMBOLS] = dynamic_table(image, DT_SYMTAB, SHT_DYNSYM),
		[UNWIND_DATA] = unwind_section(image),
		[NOTES] = note_section(image),
	};
	uint64_t count = count_symbols(image);
	sections[SYMBOLS].sh_size =
		MIN(sections[SYMBOLS].sh_size / sizeof(Elf64_Sym), count) * sizeof(Elf64_Sym);
	sections[SYMBOLS].sh_entsize = sizeof(Elf64_Sym);
	sections[SYMBOLS].sh_link = STRINGS;
	for (size_t i = 0; i < COUNT; i++) {
		sections[i].sh_name = sections[NAMES].sh_size;
		sections[NAMES].sh_size += strlen(names[i]) + 1;
		buffer_add(&image->bytes, names[i], strlen(names[i]) + 1);
	}
	buffer_repeat(&image->bytes, '\0',
		      sizeof(uint64_t) - image->bytes.count % sizeof(uint64_t));
	Elf64_Ehdr header = image->headers.file;
	header.e_shoff = image->bytes.count;
	header.e_shentsize = sizeof(Elf64_Shdr);
	header.e_shnum = COUNT;
	header.e_shstrndx = NAMES;
	buffer_add(&image->bytes, sections, sizeof(sections));
	memcpy(image->bytes.items, &header, sizeof(header));
}

static int make_copy(struct image *image, size_t *room)
{
	if (!read_segments(image, *room))
		return -1;
	add_sections(image);
	AUTO(fd_close) int fd = memfd_create("sear", MFD_CLOEXEC);
	// Its time must not look like that of a file that was written after it was mapped.
	if (fd < 0 ||
	    write(fd, image->bytes.items, image->bytes.count) != (ssize_t)image->bytes.count ||
	    futimens(fd, (struct timespec[2]){ 0 }) != 0)
		return -1;
	*room -= MIN(*room, image->bytes.count);
	return fd_take(&fd);
}

int process_rebuild_image(pid_t pid, uint64_t address, uint64_t inode)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	static struct {
		uint64_t key;
		int fd;
	} copies[MAX_COPIES];
	static size_t count;
	static size_t room = MAX_TOTAL_SIZE;

	struct image image = { pid, find_base(pid, address, inode) };
	if (!image.base || !read_headers(&image))
		return -1;
	// An inode is used again after its file is deleted. The headers reach into the build id.
	uint64_t key = XXH3_64bits_withSeed(&image.headers, sizeof(image.headers), inode);
	pthread_mutex_lock(&lock);
	size_t i = 0;
	while (i < count && copies[i].key != key)
		i++;
	if (i == count && count < MAX_COPIES && (copies[i].fd = make_copy(&image, &room)) >= 0)
		copies[count++].key = key;
	int fd = i < count ? fcntl(copies[i].fd, F_DUPFD_CLOEXEC, 0) : -1;
	pthread_mutex_unlock(&lock);
	free(image.bytes.items);
	return fd;
}
