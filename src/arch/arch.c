#include "arch/arch.h"

#include <string.h>
#include <sys/auxv.h>

#include "base/memory.h"

const struct arch *arch_for_elf(uint16_t elf_machine)
{
	static const struct arch *const described[] = { &arch_x86_64, &arch_aarch64,
							&arch_riscv64 };
	for (size_t i = 0; i < COUNT_OF(described); i++)
		if (described[i]->elf_machine == elf_machine)
			return described[i];
	return NULL;
}

const struct arch *arch_host(void)
{
#ifdef __x86_64__
	return &arch_x86_64;
#elif defined(__aarch64__)
	return &arch_aarch64;
#elif defined(__riscv) && __riscv_xlen == 64
	return &arch_riscv64;
#else
	return NULL;
#endif
}

uint64_t arch_code_address_mask(const struct arch *arch)
{
	if (!arch->signs_return_addresses)
		return UINT64_MAX;
	// A pointer authentication code takes the high bits that user addresses leave unused. Our
	// own main stack, where AT_EXECFN points, lies at the top of those addresses.
	uint64_t top = arch == arch_host() ? getauxval(AT_EXECFN) : 0;
	return UINT64_MAX >> (top ? __builtin_clzll(top) : 16);
}

uint32_t arch_word_at(const uint8_t *code, size_t size, size_t offset)
{
	uint32_t word = 0;
	if (offset + sizeof(word) <= size)
		memcpy(&word, code + offset, sizeof(word));
	return word;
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
