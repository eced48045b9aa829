// The parts of CPUID that a program may see: those whose instructions Zydis 4.0 can decode, and the
// translator can run. Whatever a later CPU adds stays hidden, as a program that used it would die.
#pragma once

#include <stddef.h>

#include "wire/translator.h"

static inline struct wire_cpuid known_features(uint32_t leaf, uint32_t subleaf,
					       struct wire_cpuid answer)
{
	enum { ALL = -1 };
	static const struct {
		uint32_t first_leaf, last_leaf, first_subleaf, last_subleaf;
		struct wire_cpuid kept;
	} parts[] = {
		// Every bit of leaf 1 has been given out, and the others describe the chip.
		{ 0, 6, 0, ALL, { ALL, ALL, ALL, ALL } },
		// Without HLE and RTM, shadow stacks, and user interrupts.
		{ 7, 7, 0, 0, { ALL, 0xfffff7ef, 0xfbff7f7f, 0xffd5ed1c } },
		// AVX-VNNI, AVX512-BF16, fast string instructions, and HRESET.
		{ 7, 7, 1, 1, { 0x00401c30 } },
		{ 8, 0xc, 0, ALL, { ALL, ALL, ALL, ALL } },
		// The sizes of saved state must stay true, and so must the list of its parts.
		{ 0xd, 0xd, 0, 0, { ALL, ALL, ALL, ALL } },
		{ 0xd, 0xd, 1, 1, { 0x1f, ALL, ALL, ALL } },
		{ 0xd, 0xd, 2, ALL, { ALL, ALL, ALL, ALL } },
		// Frequencies, address translation, and the kind of core.
		{ 0x15, 0x18, 0, ALL, { ALL, ALL, ALL, ALL } },
		{ 0x1a, 0x1a, 0, ALL, { ALL } },
		// The shapes of AMX's tiles, without its list of newer instructions.
		{ 0x1d, 0x1d, 0, 1, { ALL, ALL, ALL, ALL } },
		{ 0x1e, 0x1e, 0, 0, { 0, ALL } },
		{ 0x1f, 0x1f, 0, ALL, { ALL, ALL, ALL, ALL } },
		// The hypervisor's.
		{ 0x40000000, 0x4000ffff, 0, ALL, { ALL, ALL, ALL, ALL } },
		{ 0x80000000, 0x80000000, 0, ALL, { ALL, ALL, ALL, ALL } },
		{ 0x80000001, 0x80000001, 0, ALL, { ALL, ALL, 0x7febbfff, ALL } },
		{ 0x80000002, 0x80000007, 0, ALL, { ALL, ALL, ALL, ALL } },
		// CLZERO, INVLPGB, RDPRU, MCOMMIT and WBNOINVD, and flags that add no instruction.
		{ 0x80000008, 0x80000008, 0, ALL, { ALL, 0xbf3ff35f, ALL, ALL } },
		// Address translation, hints, caches and cores.
		{ 0x80000019, 0x8000001a, 0, ALL, { ALL, ALL, ALL, ALL } },
		{ 0x8000001d, 0x8000001e, 0, ALL, { ALL, ALL, ALL, ALL } },
		// LFENCE serializes, and short string instructions are fast.
		{ 0x80000021, 0x80000021, 0, ALL, { 0xc04 } },
	};
	for (size_t i = 0; i < sizeof(parts) / sizeof(*parts); i++) {
		struct wire_cpuid kept = parts[i].kept;
		if (leaf >= parts[i].first_leaf && leaf <= parts[i].last_leaf &&
		    subleaf >= parts[i].first_subleaf && subleaf <= parts[i].last_subleaf)
			return (struct wire_cpuid){ answer.eax & kept.eax, answer.ebx & kept.ebx,
						    answer.ecx & kept.ecx, answer.edx & kept.edx };
	}
	return (struct wire_cpuid){ 0 };
}
