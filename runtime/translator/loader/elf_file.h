// Reads an ELF file's headers and maps its segments, as the kernel does in an exec.
#pragma once

#include <elf.h>

#include "translator/base/shared.h"

enum { MAX_ELF_SEGMENTS = 73 };

struct elf_file {
	int fd;
	Elf64_Ehdr header;
	Elf64_Phdr segments[MAX_ELF_SEGMENTS];
	uint64_t start, end, alignment; // of what is loaded, in whole pages
};

bool elf_file_read(int fd, struct elf_file *file);
// The first of this type, or NULL.
const Elf64_Phdr *elf_file_segment(const struct elf_file *file, uint32_t type);

// Takes and returns what the kernel's mmap does.
typedef long mmap_function(uint64_t address, uint64_t size, int protection, int flags, int fd,
			   uint64_t offset);
// Adds `bias` to each address. Returns 0 or -errno.
long elf_file_map(const struct elf_file *file, uint64_t bias, mmap_function *mapper);
