// What the code that reads memory operands and masks shares.
#pragma once

#include "translator/arch/x86_64/zydis.h"
#include "translator/engine/tool.h"
#include "wire/masks.h"

union mask_handle {
	struct mask mask;
	uint32_t handle;
};

// Some instructions only name an address.
static inline bool accesses_memory(const ZydisDecodedInstruction *decoded)
{
	return decoded->mnemonic != ZYDIS_MNEMONIC_NOP &&
	       decoded->meta.category != ZYDIS_CATEGORY_PREFETCH;
}

struct memory_access describe_access(const struct instruction *instruction,
				     const ZydisDecodedInstruction *decoded,
				     const ZydisDecodedOperand *operand);
void emit_address(struct code *code, enum reg reg, struct address_form form);

// A bit for each.
static inline uint32_t registers_in(const struct address_form *forms, int count)
{
	uint32_t registers = 0;
	for (int i = 0; i < count; i++)
		registers |= 1U << forms[i].base | 1U << forms[i].index;
	return registers & ~(1U << NO_REGISTER);
}
