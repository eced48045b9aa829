#include "arch/arch.h"

#include <string.h>

#include "base/memory.h"

const struct arch *arch_for_elf(uint16_t elf_machine)
{
	static const struct arch *const described[] = { &arch_x86_64 };
	for (size_t i = 0; i < COUNT_OF(described); i++)
		if (described[i]->elf_machine == elf_machine)
			return described[i];
	return NULL;
}

const struct arch *arch_host(void)
{
#ifdef __x86_64__
	return &arch_x86_64;
#else
	return NULL;
#endif
}

uint64_t arch_perf_register_mask(const struct arch *arch)
{
	uint64_t mask = 0;
	for (size_t i = 0; i < arch->register_count; i++)
		mask |= UINT64_C(1) << arch->registers[i].perf_index;
	return mask;
}

void arch_registers_from_perf(const struct arch *arch, const void *words, struct registers *out)
{
	uint64_t mask = arch_perf_register_mask(arch);
	for (size_t i = 0; i < arch->register_count; i++) {
		uint64_t lower_bits = mask & ((UINT64_C(1) << arch->registers[i].perf_index) - 1);
		memcpy(&out->value[i],
		       (const char *)words + __builtin_popcountll(lower_bits) * sizeof(uint64_t),
		       sizeof(uint64_t));
	}
}

void arch_registers_from_ptrace(const struct arch *arch, const uint64_t *words,
				struct registers *out)
{
	for (size_t i = 0; i < arch->register_count; i++)
		out->value[i] = words[arch->registers[i].ptrace_word];
}
