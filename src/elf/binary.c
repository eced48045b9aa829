#include "elf/binary.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fcntl.h>

#include <signal.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "base/text.h"

static uintptr_t page_size;
static struct sigaction earlier_action; // of SIGBUS

// Reading a mapped file that someone has truncated raises SIGBUS. The handler maps a page of zeros
// there, and binary_was_overwritten() later discards what was read.
static void cover_truncated_page(int signal_number, siginfo_t *info, void *context)
{
	int saved_errno = errno;
	char *page = (char *)info->si_addr - (uintptr_t)info->si_addr % page_size;
	if (info->si_code != BUS_ADRERR && earlier_action.sa_flags & SA_SIGINFO) {
		earlier_action.sa_sigaction(signal_number, info, context);
	} else if (info->si_code != BUS_ADRERR ||
		   mmap(page, page_size, PROT_READ | PROT_WRITE,
			MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED) {
		signal(signal_number, SIG_DFL);
		raise(signal_number);
	}
	errno = saved_errno;
}

static void prepare_library(void)
{
	elf_version(EV_CURRENT);
	page_size = sysconf(_SC_PAGESIZE);
	struct sigaction action = { .sa_sigaction = cover_truncated_page,
				    .sa_flags = SA_SIGINFO | SA_RESTART };
	sigaction(SIGBUS, &action, &earlier_action);
}

static struct binary *binary_new(const char *path, int fd)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	pthread_once(&once, prepare_library);
	struct binary *binary = NEW(struct binary);
	binary->path = string_copy(path);
	binary->fd = fd;
	return binary;
}

static bool lies_in_file(const struct binary *binary, const GElf_Shdr *header)
{
	return header->sh_offset <= binary->size &&
	       header->sh_size <= binary->size - header->sh_offset;
}

static const char *section_name(const struct binary *binary, const GElf_Shdr *header)
{
	size_t names;
	return elf_getshdrstrndx(binary->elf, &names) == 0
		       ? elf_strptr(binary->elf, names, header->sh_name)
		       : NULL;
}

static bool sections_are_sound(const struct binary *binary, const GElf_Ehdr *file_header)
{
	size_t count;
	if (!file_header->e_shoff)
		return true;
	if (elf_getshdrnum(binary->elf, &count) != 0 || count == 0)
		return false;
	for (Elf_Scn *handle = NULL; (handle = elf_nextscn(binary->elf, handle));) {
		GElf_Shdr header;
		if (!gelf_getshdr(handle, &header) || !section_name(binary, &header) ||
		    (header.sh_type != SHT_NOBITS && !lies_in_file(binary, &header)))
			return false;
	}
	return true;
}

static void read_build_id(struct binary *binary)
{
	AUTO_BUFFER struct buffer hex = { 0 };
	const void *id;
	ssize_t size = dwelf_elf_gnu_build_id(binary->elf, &id);
	for (ssize_t i = 0; i < MIN(size, 64); i++)
		buffer_format(&hex, "%02x", ((const uint8_t *)id)[i]);
	binary->build_id = buffer_take_text(&hex);
}

// The dynamic loader and static position-independent programs need no other library.
static bool needs_libraries(const struct binary *binary, const GElf_Phdr *dynamic)
{
	Elf_Data *data = elf_getdata_rawchunk(binary->elf, (int64_t)dynamic->p_offset,
					      dynamic->p_filesz, ELF_T_DYN);
	GElf_Dyn entry;
	for (int i = 0; data && gelf_getdyn(data, i, &entry) && entry.d_tag != DT_NULL; i++)
		if (entry.d_tag == DT_NEEDED)
			return true;
	return false;
}

static struct error *read_headers(struct binary *binary)
{
	GElf_Ehdr header;
	size_t segment_count;
	if (!binary->elf || elf_kind(binary->elf) != ELF_K_ELF)
		return error_new("it is not an ELF file");
	if (!gelf_getehdr(binary->elf, &header) || elf_getphdrnum(binary->elf, &segment_count) != 0)
		return error_new("its ELF headers are damaged");
	binary->image = (const uint8_t *)elf_rawfile(binary->elf, &binary->size);
	if (!binary->image)
		return error_new("it cannot be read: %s", elf_errmsg(-1));
	binary->arch =
		header.e_ident[EI_CLASS] == ELFCLASS64 ? arch_for_elf(header.e_machine) : NULL;
	binary->entry = header.e_entry;
	bool has_interpreter = false;
	bool has_dependencies = false;
	GElf_Phdr segment;
	for (size_t i = 0; i < segment_count && gelf_getphdr(binary->elf, (int)i, &segment); i++) {
		array_push(&binary->segments, segment);
		has_interpreter |= segment.p_type == PT_INTERP;
		has_dependencies |=
			segment.p_type == PT_DYNAMIC && needs_libraries(binary, &segment);
	}
	binary->is_executable = header.e_entry && (has_interpreter || !has_dependencies);
	binary->sections_damaged = !sections_are_sound(binary, &header);
	read_build_id(binary);
	return NULL;
}

static struct error *finish_opening(struct binary *binary, struct binary **out)
{
	struct error *err = read_headers(binary);
	if (err)
		binary_free(binary);
	else
		*out = binary;
	return err;
}

struct error *binary_adopt_fd(int fd, const char *path, struct binary **out)
{
	struct binary *binary = binary_new(path, fd);
	if (fstat(fd, &binary->opened_as) == 0 && S_ISREG(binary->opened_as.st_mode))
		binary->elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	return finish_opening(binary, out);
}

struct error *binary_adopt_image(void *image, size_t size, const char *path, struct binary **out)
{
	struct binary *binary = binary_new(path, -1);
	binary->owned_image = image;
	binary->elf = elf_memory(image, size);
	return finish_opening(binary, out);
}

struct error *binary_open(const char *path, struct binary **out)
{
	// A path from a recording may name a device, and merely opening one can have effects.
	struct stat info;
	if (stat(path, &info) == 0 && !S_ISREG(info.st_mode))
		return error_new("it is not a regular file");
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	return fd < 0 ? error_os(errno, "it cannot be opened") : binary_adopt_fd(fd, path, out);
}

void binary_free(struct binary *binary)
{
	if (!binary)
		return;
	if (binary->is_expanding)
		pthread_join(binary->expander, NULL);
	dwarf_end(binary->dwarf);
	binary_free(binary->expanded);
	binary_free(binary->debug_file);
	binary_free(binary->mini_debug_info);
	elf_end(binary->without_sections);
	if (binary->patched_image)
		munmap(binary->patched_image, binary->size);
	elf_end(binary->elf);
	fd_close(&binary->fd);
	free(binary->owned_image);
	free(binary->segments.items);
	free(binary->build_id);
	free(binary->path);
	free(binary);
}

void binary_release_pages(const struct binary *binary)
{
	// If libelf could not map the file, the image is a copy on the heap, and starts on no page.
	if (binary->fd >= 0 && (uintptr_t)binary->image % page_size == 0)
		madvise((void *)binary->image, binary->size, MADV_DONTNEED);
}

bool same_file_contents(const struct stat *before, const struct stat *after)
{
	return before->st_dev == after->st_dev && before->st_ino == after->st_ino &&
	       before->st_size == after->st_size &&
	       timespec_to_ns(before->st_mtim) == timespec_to_ns(after->st_mtim);
}

bool binary_was_overwritten(const struct binary *binary)
{
	struct stat now;
	return binary->fd >= 0 &&
	       (fstat(binary->fd, &now) != 0 || !same_file_contents(&binary->opened_as, &now));
}

// Segments may share a page of the file, so an executable one wins over its neighbours.
bool binary_offset_to_address(const struct binary *binary, uint64_t offset, uint64_t size,
			      uint64_t *difference)
{
	bool found = false;
	array_for_each (segment, &binary->segments) {
		if (segment->p_type != PT_LOAD || segment->p_offset >= offset + size ||
		    segment->p_offset + segment->p_filesz <= offset)
			continue;
		*difference = segment->p_vaddr - segment->p_offset;
		found = true;
		if (segment->p_flags & PF_X)
			break;
	}
	return found;
}

const GElf_Phdr *binary_segment_at(const struct binary *binary, uint64_t address)
{
	array_for_each (segment, &binary->segments)
		if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_filesz)
			return segment;
	return NULL;
}

static struct cursor rest_of_segment(const struct binary *binary, const GElf_Phdr *segment,
				     uint64_t address)
{
	if (!segment || segment->p_offset > binary->size ||
	    segment->p_filesz > binary->size - segment->p_offset)
		return cursor_over(NULL, 0);
	uint64_t skipped = address - segment->p_vaddr;
	return cursor_over(binary->image + segment->p_offset + skipped,
			   segment->p_filesz - skipped);
}

struct cursor binary_bytes_at(const struct binary *binary, uint64_t address)
{
	return rest_of_segment(binary, binary_segment_at(binary, address), address);
}

struct cursor binary_code_at(const struct binary *binary, uint64_t address)
{
	const GElf_Phdr *segment = binary_segment_at(binary, address);
	return rest_of_segment(binary, segment && segment->p_flags & PF_X ? segment : NULL,
			       address);
}

bool binary_next_section(const struct binary *binary, struct section *section)
{
	while ((section->handle = elf_nextscn(binary->elf, section->handle))) {
		if (!gelf_getshdr(section->handle, &section->header) ||
		    section->header.sh_type == SHT_NOBITS ||
		    !lies_in_file(binary, &section->header))
			continue;
		section->name = section_name(binary, &section->header);
		section->bytes = binary->image + section->header.sh_offset;
		if (section->name)
			return true;
	}
	return false;
}

bool binary_find_section(const struct binary *binary, const char *name, struct section *out)
{
	for (*out = (struct section){ 0 }; binary_next_section(binary, out);)
		if (text_equal(out->name, name))
			return true;
	return false;
}

const char *binary_next_dynamic_name(const struct binary *binary, int64_t tag, int *position)
{
	struct section section;
	Elf_Data *data = binary_find_section(binary, ".dynamic", &section)
				 ? elf_getdata(section.handle, NULL)
				 : NULL;
	for (GElf_Dyn entry; data && gelf_getdyn(data, (*position)++, &entry);)
		if (entry.d_tag == tag)
			return elf_strptr(binary->elf, section.header.sh_link, entry.d_un.d_val)
				       ?: "";
	return NULL;
}
