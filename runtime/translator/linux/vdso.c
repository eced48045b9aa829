#include "translator/linux/vdso.h"

#include <elf.h>
#include <sys/mman.h>

#include "translator/engine/modules.h"

uint64_t vdso_adopt(uint64_t address)
{
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)address;
	if (!header)
		return 0;
	// Its section headers come last.
	uint64_t size = header->e_shoff + (uint64_t)header->e_shnum * header->e_shentsize;
	if (!vm_areas_are_free(address, address + page_up(size)))
		return 0;
	vm_areas_add((struct vm_area){ address, address + page_up(size), -address,
				       module_in_memory(header, size, WIRE_VDSO_NAME),
				       PROT_READ | PROT_EXEC });
	return address;
}
