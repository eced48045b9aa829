#include "segments.h"

#include <errno.h>
#include <string.h>
#include <sys/auxv.h>

#include "common/system.h"
#include "libc.h"

enum { PROTECT_BRANCH_TARGETS = 0x10 };

// A futex wait with a timeout of zero makes the kernel compare the word, so a bad address gives an
// error and no fault.
static bool is_elf_header(uintptr_t address)
{
	uint32_t magic;
	memcpy(&magic, ELFMAG, sizeof(magic));
	return system_call(SYS_futex, address, FUTEX_WAIT_PRIVATE, magic,
			   &(struct timespec){ 0 }) == -ETIMEDOUT;
}

// dl_iterate_phdr() lists only its caller's namespace. But a library starts at address 0 of its
// file, with its headers, unless it was prelinked.
bool segments_find(const struct link_map *object, struct dl_phdr_info *out)
{
	const Elf64_Ehdr *file = (const Elf64_Ehdr *)object->l_addr;
	if (!is_elf_header(object->l_addr) ||
	    file->e_phoff + file->e_phnum * sizeof(Elf64_Phdr) > libc_auxiliary_value(AT_PAGESZ))
		return false;
	*out = (struct dl_phdr_info){ object->l_addr, object->l_name,
				      (const Elf64_Phdr *)(object->l_addr + file->e_phoff),
				      file->e_phnum };
	for (size_t i = 0; i < out->dlpi_phnum; i++)
		if (out->dlpi_phdr[i].p_type == PT_DYNAMIC)
			return object->l_addr + out->dlpi_phdr[i].p_vaddr ==
			       (uintptr_t)object->l_ld;
	return false;
}

// On AArch64 the loader maps code with PROT_BTI if the object asks for that in a note.
static int extra_protection(const struct dl_phdr_info *info)
{
#if defined(__aarch64__)
	for (size_t i = 0; i < info->dlpi_phnum && libc_auxiliary_value(AT_HWCAP2) & HWCAP2_BTI;
	     i++) {
		const Elf64_Phdr *header = &info->dlpi_phdr[i];
		const uint32_t *words = (const uint32_t *)(info->dlpi_addr + header->p_vaddr);
		if (header->p_type == PT_GNU_PROPERTY && header->p_memsz >= 7 * sizeof(*words) &&
		    words[4] == GNU_PROPERTY_AARCH64_FEATURE_1_AND &&
		    words[6] & GNU_PROPERTY_AARCH64_FEATURE_1_BTI)
			return PROTECT_BRANCH_TARGETS;
	}
#endif
	(void)info;
	return 0;
}

int segment_protection(const struct dl_phdr_info *info, const Elf64_Phdr *header)
{
	return PROT_READ | (header->p_flags & PF_W ? PROT_WRITE : 0) |
	       (header->p_flags & PF_X ? PROT_EXEC | extra_protection(info) : 0);
}

// PROT_NONE if the object has nothing there.
static int protection_at(const struct dl_phdr_info *info, uintptr_t address, uintptr_t page_size)
{
	int protection = PROT_NONE;
	for (size_t i = 0; i < info->dlpi_phnum; i++) {
		const Elf64_Phdr *header = &info->dlpi_phdr[i];
		uintptr_t start = info->dlpi_addr + header->p_vaddr, end = start + header->p_memsz;
		if (header->p_type == PT_GNU_RELRO && address >= start - start % page_size &&
		    address < end - end % page_size)
			return PROT_READ;
		if (header->p_type == PT_LOAD && address >= start && address < end)
			protection = segment_protection(info, header);
	}
	return protection;
}

bool segments_write(const struct dl_phdr_info *info, void *place, const void *bytes, size_t size)
{
	uintptr_t page_size = libc_auxiliary_value(AT_PAGESZ);
	uintptr_t slack = (uintptr_t)place % page_size, page = (uintptr_t)place - slack;
	int protection = protection_at(info, (uintptr_t)place, page_size);
	if (protection == PROT_NONE ||
	    system_call(SYS_mprotect, page, slack + size, protection | PROT_WRITE) != 0)
		return false;
	memcpy(place, bytes, size);
	system_call(SYS_mprotect, page, slack + size, protection);
	return true;
}
