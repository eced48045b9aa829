// An x86-64 instruction with all its operands, and the parts of isa_x86_64.
#pragma once

#include <Zydis/Zydis.h>

#include "collect/loops/isa.h"

struct decoded {
	const uint8_t *bytes;
	ZydisDecodedInstruction instruction;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	const char *name; // without the v of AVX
};

bool x86_64_decode(const uint8_t *bytes, size_t size, struct decoded *out);

struct instruction_work x86_64_work(const struct decoded *decoded, uint64_t address);
void x86_64_data_flow(const struct decoded *decoded, uint64_t address,
		      const struct instruction_work *work, struct data_flow *out);
struct jump_table x86_64_jump_table(const struct isa *isa, const struct executed *first,
				    const struct executed *jump);
