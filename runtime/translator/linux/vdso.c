#include "translator/linux/vdso.h"

#include <elf.h>
#include <sys/mman.h>

#include "translator/engine/modules.h"
#include "translator/linux/abi.h"

static uint64_t size, adopted;
// For a program that gets no vdso, and may map something else where the kernel's lies.
static void *copy;

static uint64_t adopt(uint64_t address)
{
	vm_areas_add(
		(struct vm_area){ address, address + page_up(size), -address,
				  module_in_memory((const void *)address, size, WIRE_VDSO_NAME),
				  PROT_READ | PROT_EXEC });
	return adopted = address;
}

uint64_t vdso_start(uint64_t address, bool is_wanted)
{
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)address;
	if (!header || (!is_wanted && !HAS_DEFAULT_RESTORER))
		return 0;
	// Its section headers come last.
	size = header->e_shoff + (uint64_t)header->e_shnum * header->e_shentsize;
	if (is_wanted && vm_areas_are_free(address, address + page_up(size)))
		return adopt(address);
	copy = memcpy(own_memory(size), header, size);
	system_call(SYS_mprotect, copy, size, PROT_READ | PROT_EXEC);
	return 0;
}

uint64_t vdso_restorer(void)
{
	static uint64_t restorer;
	translator_lock();
	if (!restorer && HAS_DEFAULT_RESTORER && size)
		restorer = abi_find_restorer(adopted ?: adopt((uint64_t)copy), size);
	uint64_t found = restorer;
	translator_unlock();
	return found;
}
