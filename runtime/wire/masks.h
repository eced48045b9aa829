// The x86-64 instructions whose masks are read while loops are counted. The translator adds up the
// lanes that are off, and sear subtracts them from the instruction's work, so the two must agree on
// each mask.
#pragma once

#include <Zydis/Zydis.h>
#include <stdbool.h>
#include <stdint.h>

struct mask {
	uint8_t lanes;	   // 0 if there is no mask to read
	uint8_t number;	   // of its register
	uint8_t lane_bits; // of a vector whose sign bits are the mask; 0 for a mask in k1 to k7
};

// Whether the instruction touches no memory for a lane that is off. Others, such as permutations,
// read their whole operand.
static inline bool mask_spares_memory(const ZydisDecodedInstruction *instruction,
				      const ZydisDecodedOperand *operands)
{
	if (instruction->operand_count && operands[0].type == ZYDIS_OPERAND_TYPE_MEMORY)
		return true;
	switch (instruction->meta.exception_class) {
	case ZYDIS_EXCEPTION_CLASS_AVX6:
	case ZYDIS_EXCEPTION_CLASS_AVX12:
	case ZYDIS_EXCEPTION_CLASS_E1:
	case ZYDIS_EXCEPTION_CLASS_E2:
	case ZYDIS_EXCEPTION_CLASS_E3:
	case ZYDIS_EXCEPTION_CLASS_E4:
	case ZYDIS_EXCEPTION_CLASS_E5:
	case ZYDIS_EXCEPTION_CLASS_E10:
	case ZYDIS_EXCEPTION_CLASS_E11:
	case ZYDIS_EXCEPTION_CLASS_E12:
		return true;
	default:
		return false;
	}
}

// The wider of index and element limits the lanes.
static inline uint8_t lanes_of_gather(const ZydisDecodedInstruction *instruction, bool is_wide)
{
	return instruction->avx.vector_length / (is_wide || instruction->opcode & 1 ? 64 : 32);
}

static inline struct mask mask_in_vector(const ZydisDecodedInstruction *instruction)
{
	uint8_t number = ~instruction->raw.vex.vvvv & 15, bits = instruction->raw.vex.W ? 64 : 32;
	switch (instruction->mnemonic) {
	case ZYDIS_MNEMONIC_VBLENDVPS:
	case ZYDIS_MNEMONIC_VBLENDVPD:
		number = instruction->raw.imm[0].value.u >> 4 & 15;
		__attribute__((fallthrough));
	case ZYDIS_MNEMONIC_VMASKMOVPS:
	case ZYDIS_MNEMONIC_VMASKMOVPD:
		bits = instruction->opcode & 1 ? 64 : 32;
		__attribute__((fallthrough));
	case ZYDIS_MNEMONIC_VPMASKMOVD:
	case ZYDIS_MNEMONIC_VPMASKMOVQ:
		return (struct mask){ instruction->avx.vector_length / bits, number, bits };
	default:
		if (instruction->meta.exception_class != ZYDIS_EXCEPTION_CLASS_AVX12)
			return (struct mask){ 0 };
		return (struct mask){ lanes_of_gather(instruction, bits == 64), number, bits };
	}
}

static inline struct mask mask_of(const ZydisDecodedInstruction *instruction,
				  const ZydisDecodedOperand *operands)
{
	if (instruction->encoding == ZYDIS_INSTRUCTION_ENCODING_VEX)
		return mask_in_vector(instruction);
	if (instruction->encoding != ZYDIS_INSTRUCTION_ENCODING_EVEX ||
	    !instruction->raw.evex.aaa || !mask_spares_memory(instruction, operands))
		return (struct mask){ 0 };
	struct mask mask = { .number = instruction->raw.evex.aaa };
	if (instruction->meta.exception_class == ZYDIS_EXCEPTION_CLASS_E12) {
		mask.lanes = lanes_of_gather(instruction, instruction->raw.evex.W);
		return mask;
	}
	if (instruction->meta.isa_set == ZYDIS_ISA_SET_AVX512F_SCALAR ||
	    instruction->meta.isa_set == ZYDIS_ISA_SET_AVX512DQ_SCALAR ||
	    instruction->meta.isa_set == ZYDIS_ISA_SET_AVX512_FP16_SCALAR)
		mask.lanes = 1;
	for (const ZydisDecodedOperand *at = operands;
	     at < operands + instruction->operand_count_visible; at++) {
		bool has_lanes = at->type == ZYDIS_OPERAND_TYPE_MEMORY
					 ? !instruction->avx.broadcast.mode
					 : at->type == ZYDIS_OPERAND_TYPE_REGISTER &&
						   at->reg.value >= ZYDIS_REGISTER_XMM0 &&
						   at->reg.value <= ZYDIS_REGISTER_ZMM31;
		if (has_lanes && (!mask.lanes || at->element_count < mask.lanes))
			mask.lanes = at->element_count;
	}
	return mask;
}

enum { MASK_READER_SIZE = 5 };

// Writes the instruction that puts the mask into the low bits of rcx.
static inline void mask_write_reader(struct mask mask, uint8_t out[MASK_READER_SIZE])
{
	enum { MOVE_SIGNS = 0x50, MOVE_FROM_MASK = 0x93, INTO_RCX = 0xc8 };
	out[0] = 0xc4;
	out[1] = mask.number & 8 ? 0xc1 : 0xe1;
	if (mask.lane_bits)
		out[2] = 0x78 | (mask.lanes * mask.lane_bits > 128) << 2 | (mask.lane_bits == 64);
	else // a CPU has the wider forms only if it has masks that need them
		out[2] = mask.lanes > 32 ? 0xfb : mask.lanes > 16 ? 0x7b : 0x78;
	out[3] = mask.lane_bits ? MOVE_SIGNS : MOVE_FROM_MASK;
	out[4] = INTO_RCX | (mask.number & 7);
}
