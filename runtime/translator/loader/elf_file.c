#include "translator/loader/elf_file.h"

#include <sys/mman.h>

bool elf_file_read(int fd, struct elf_file *file)
{
	*file = (struct elf_file){ .fd = fd, .start = UINT64_MAX, .alignment = PAGE_SIZE };
	const Elf64_Ehdr *header = &file->header;
	if (system_call(SYS_pread64, fd, header, sizeof(*header), 0) != sizeof(*header) ||
	    memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 ||
	    header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_machine != TARGET_ELF_MACHINE ||
	    (header->e_type != ET_EXEC && header->e_type != ET_DYN) ||
	    header->e_phentsize != sizeof(Elf64_Phdr) || header->e_phnum > MAX_ELF_SEGMENTS)
		return false;
	long size = header->e_phnum * sizeof(Elf64_Phdr);
	if (system_call(SYS_pread64, fd, file->segments, size, header->e_phoff) != size)
		return false;
	for (const Elf64_Phdr *segment = file->segments; segment < file->segments + header->e_phnum;
	     segment++) {
		if (segment->p_type != PT_LOAD)
			continue;
		file->start = MIN(file->start, page_down(segment->p_vaddr));
		file->end = MAX(file->end, page_up(segment->p_vaddr + segment->p_memsz));
		if (!(segment->p_align & (segment->p_align - 1)))
			file->alignment = MAX(file->alignment, segment->p_align);
	}
	return file->start < file->end;
}

const Elf64_Phdr *elf_file_segment(const struct elf_file *file, uint32_t type)
{
	for (size_t i = 0; i < file->header.e_phnum; i++)
		if (file->segments[i].p_type == type)
			return &file->segments[i];
	return NULL;
}

static long map(mmap_function *mapper, uint64_t start, uint64_t end, int protection, int fd,
		uint64_t offset)
{
	int flags = MAP_PRIVATE | MAP_FIXED | (fd < 0 ? MAP_ANONYMOUS : MAP_DENYWRITE);
	if (start >= end)
		return 0;
	return mapper(start, end - start, protection, flags, fd, offset);
}

static long map_segment(const Elf64_Phdr *segment, int fd, uint64_t bias, mmap_function *mapper)
{
	int protection = (segment->p_flags & PF_R ? PROT_READ : 0) |
			 (segment->p_flags & PF_W ? PROT_WRITE : 0) |
			 (segment->p_flags & PF_X ? PROT_EXEC : 0);
	uint64_t start = segment->p_vaddr + bias;
	uint64_t file_end = segment->p_filesz ? start + segment->p_filesz : page_down(start);
	long result = map(mapper, page_down(start), page_up(file_end), protection, fd,
			  page_down(segment->p_offset));
	if (failed(result) || segment->p_memsz <= segment->p_filesz)
		return result;
	if (protection & PROT_WRITE)
		memset((void *)file_end, 0, page_up(file_end) - file_end);
	return map(mapper, page_up(file_end), page_up(start + segment->p_memsz), protection, -1, 0);
}

long elf_file_map(const struct elf_file *file, uint64_t bias, mmap_function *mapper)
{
	for (size_t i = 0; i < file->header.e_phnum; i++) {
		long result = file->segments[i].p_type == PT_LOAD
				      ? map_segment(&file->segments[i], file->fd, bias, mapper)
				      : 0;
		if (failed(result))
			return result;
	}
	return 0;
}
