// An executed x86-64 instruction with all its operands, for code that follows values through them.
#pragma once

#include <Zydis/Zydis.h>

#include "collect/loops/executed_code.h"

struct decoded {
	ZydisDecodedInstruction instruction;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

static inline bool executed_decode(const struct executed *at, struct decoded *out)
{
	ZydisDecoder decoder;
	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	return ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, at->bytes, at->work.size,
						   &out->instruction, out->operands));
}

// The general registers in the CPU's order, and then the vectors. A part stands for the whole.
enum { FIRST_VECTOR = 16, REGISTERS = FIRST_VECTOR + 32, NO_REGISTER = REGISTERS };

static inline int register_index(ZydisRegister name)
{
	if (name >= ZYDIS_REGISTER_XMM0 && name <= ZYDIS_REGISTER_ZMM31)
		return FIRST_VECTOR + (int)(name - ZYDIS_REGISTER_XMM0) % 32;
	ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);
	return whole >= ZYDIS_REGISTER_RAX && whole <= ZYDIS_REGISTER_R15
		       ? (int)(whole - ZYDIS_REGISTER_RAX)
		       : NO_REGISTER;
}
