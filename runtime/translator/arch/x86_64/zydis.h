// The distribution's Zydis, mapped and called without a dynamic loader or a C library.
#pragma once

#include <Zydis/Zydis.h>

#include "translator/base/system.h"

void zydis_load(bool can_set_fs_directly);
uint64_t fs_base(void);
// It needs the translator's lock, and leaves all of the program's registers as they were.
ZyanStatus zydis_decode(const uint8_t *bytes, size_t size, ZydisDecodedInstruction *instruction,
			ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT]);
