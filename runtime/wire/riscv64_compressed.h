// Expands RISC-V's compressed instructions. It follows the three quadrants of the "C" extension's
// opcode map.
#pragma once

#include "wire/riscv64_encoding.h"

enum { RV_ZERO = 0, RV_RA = 1, RV_SP = 2 };
enum { RV_WORD = 2, RV_DOUBLE = 3 }; // the funct3 of a load or store

// Most forms have three bits for a register, which stand for x8 to x15.
static inline uint32_t short_register(uint16_t half, int low)
{
	return 8 + bits(half, low + 2, low);
}

static inline uint32_t six_bits(uint16_t half)
{
	return bit(half, 12) << 5 | bits(half, 6, 2);
}

static inline uint32_t expand_access(uint16_t half)
{
	uint32_t reg = short_register(half, 2), base = short_register(half, 7);
	uint32_t of_double = bits(half, 6, 5) << 6 | bits(half, 12, 10) << 3;
	uint32_t of_word = bit(half, 5) << 6 | bits(half, 12, 10) << 3 | bit(half, 6) << 2;
	uint32_t on_stack = bits(half, 10, 7) << 6 | bits(half, 12, 11) << 4 | bit(half, 5) << 3 |
			    bit(half, 6) << 2;
	switch (bits(half, 15, 13)) {
	case 0:
		return on_stack ? i_type(OP_IMM, 0, reg, RV_SP, on_stack) : 0;
	case 1:
		return i_type(OP_LOAD_FP, RV_DOUBLE, reg, base, of_double);
	case 2:
		return i_type(OP_LOAD, RV_WORD, reg, base, of_word);
	case 3:
		return i_type(OP_LOAD, RV_DOUBLE, reg, base, of_double);
	case 5:
		return s_type(OP_STORE_FP, RV_DOUBLE, base, reg, of_double);
	case 6:
		return s_type(OP_STORE, RV_WORD, base, reg, of_word);
	case 7:
		return s_type(OP_STORE, RV_DOUBLE, base, reg, of_double);
	default:
		return 0;
	}
}

static inline uint32_t expand_arithmetic(uint16_t half)
{
	enum { SUBTRACTS = 0x20, SHIFT_RIGHT = 5, ARITHMETIC_SHIFT = 0x400, RV_AND = 7 };
	static const uint8_t operations[] = { 0, 4, 6, 7 }; // sub, xor, or, and
	uint32_t reg = short_register(half, 7), other = short_register(half, 2);
	uint32_t which = bits(half, 6, 5);
	switch (bits(half, 11, 10)) {
	case 0:
		return i_type(OP_IMM, SHIFT_RIGHT, reg, reg, six_bits(half));
	case 1:
		return i_type(OP_IMM, SHIFT_RIGHT, reg, reg, ARITHMETIC_SHIFT | six_bits(half));
	case 2:
		return i_type(OP_IMM, RV_AND, reg, reg, sign_extend(six_bits(half), 6));
	default:
		if (!bit(half, 12))
			return r_type(OP_OP, operations[which], which ? 0 : SUBTRACTS, reg, reg,
				      other);
		return which < 2 ? r_type(OP_OP_32, 0, which ? 0 : SUBTRACTS, reg, reg, other) : 0;
	}
}

static inline uint32_t expand_number_or_branch(uint16_t half)
{
	uint32_t reg = bits(half, 11, 7);
	int64_t number = sign_extend(six_bits(half), 6);
	uint32_t of_stack = bit(half, 12) << 9 | bits(half, 4, 3) << 7 | bit(half, 5) << 6 |
			    bit(half, 2) << 5 | bit(half, 6) << 4;
	uint32_t of_jump = bit(half, 12) << 11 | bit(half, 8) << 10 | bits(half, 10, 9) << 8 |
			   bit(half, 6) << 7 | bit(half, 7) << 6 | bit(half, 2) << 5 |
			   bit(half, 11) << 4 | bits(half, 5, 3) << 1;
	uint32_t of_branch = bit(half, 12) << 8 | bits(half, 6, 5) << 6 | bit(half, 2) << 5 |
			     bits(half, 11, 10) << 3 | bits(half, 4, 3) << 1;
	switch (bits(half, 15, 13)) {
	case 0:
		return i_type(OP_IMM, 0, reg, reg, number);
	case 1:
		return reg ? i_type(OP_IMM_32, 0, reg, reg, number) : 0;
	case 2:
		return i_type(OP_IMM, 0, reg, RV_ZERO, number);
	case 3:
		if (!number)
			return 0;
		return reg == RV_SP ? i_type(OP_IMM, 0, RV_SP, RV_SP, sign_extend(of_stack, 10))
				    : u_type(OP_LUI, reg, number * 4096);
	case 4:
		return expand_arithmetic(half);
	case 5:
		return j_type(RV_ZERO, sign_extend(of_jump, 12));
	default:
		return b_type(bit(half, 13), short_register(half, 7), RV_ZERO,
			      sign_extend(of_branch, 9));
	}
}

static inline uint32_t expand_stack_or_register(uint16_t half)
{
	enum { SHIFT_LEFT = 1 };
	uint32_t reg = bits(half, 11, 7), other = bits(half, 6, 2);
	uint32_t double_load = bits(half, 4, 2) << 6 | bit(half, 12) << 5 | bits(half, 6, 5) << 3;
	uint32_t word_load = bits(half, 3, 2) << 6 | bit(half, 12) << 5 | bits(half, 6, 4) << 2;
	uint32_t double_store = bits(half, 9, 7) << 6 | bits(half, 12, 10) << 3;
	switch (bits(half, 15, 13)) {
	case 0:
		return i_type(OP_IMM, SHIFT_LEFT, reg, reg, six_bits(half));
	case 1:
		return i_type(OP_LOAD_FP, RV_DOUBLE, reg, RV_SP, double_load);
	case 2:
		return reg ? i_type(OP_LOAD, RV_WORD, reg, RV_SP, word_load) : 0;
	case 3:
		return reg ? i_type(OP_LOAD, RV_DOUBLE, reg, RV_SP, double_load) : 0;
	case 4:
		if (other) // add, mv
			return r_type(OP_OP, 0, 0, reg, bit(half, 12) ? reg : RV_ZERO, other);
		if (reg)
			return i_type(OP_JALR, 0, bit(half, 12) ? RV_RA : RV_ZERO, reg, 0);
		return bit(half, 12) ? i_type(OP_SYSTEM, 0, RV_ZERO, RV_ZERO, 1) : 0; // ebreak
	case 5:
		return s_type(OP_STORE_FP, RV_DOUBLE, RV_SP, other, double_store);
	case 6:
		return s_type(OP_STORE, RV_WORD, RV_SP, other,
			      bits(half, 8, 7) << 6 | bits(half, 12, 9) << 2);
	default:
		return s_type(OP_STORE, RV_DOUBLE, RV_SP, other, double_store);
	}
}

// The instruction of four bytes that a compressed one stands for, or 0 if RV64GC has none.
static inline uint32_t expand_compressed(uint16_t half)
{
	switch (bits(half, 1, 0)) {
	case 0:
		return expand_access(half);
	case 1:
		return expand_number_or_branch(half);
	default:
		return expand_stack_or_register(half);
	}
}

// The same for the extensions Zcb and Zcmop.
static inline uint32_t expand_newer_compressed(uint16_t half)
{
	enum { BYTE = 0, HALF = 1, UNSIGNED = 4, OF_M_EXTENSION = 1 };
	uint32_t reg = short_register(half, 7), other = short_register(half, 2);
	if (matches(half, PATTERN(0xf003, 0x8000))) {
		uint32_t width = bit(half, 10) ? HALF : BYTE;
		uint32_t offset = bit(half, 5) << 1 | (width == BYTE && bit(half, 6));
		bool is_signed = width == HALF && bit(half, 6);
		return bit(half, 11) ? s_type(OP_STORE, width, reg, other, offset)
				     : i_type(OP_LOAD, width | (is_signed ? 0 : UNSIGNED), other,
					      reg, offset);
	}
	if (matches(half, PATTERN(0xfc63, 0x9c41)))
		return r_type(OP_OP, 0, OF_M_EXTENSION, reg, reg, other);
	if (matches(half, PATTERN(0xfc63, 0x9c61))) {
		const uint32_t unary[8] = {
			i_type(OP_IMM, 7, reg, reg, 0xff),	   // zext.b
			i_type(OP_IMM, 1, reg, reg, 0x604),	   // sext.b
			r_type(OP_OP_32, 4, 4, reg, reg, RV_ZERO), // zext.h
			i_type(OP_IMM, 1, reg, reg, 0x605),	   // sext.h
			r_type(OP_OP_32, 0, 4, reg, reg, RV_ZERO), // zext.w
			i_type(OP_IMM, 4, reg, reg, -1),	   // not
		};
		return unary[bits(half, 4, 2)];
	}
	// What would be a c.lui of 0 is kept for operations that do nothing so far.
	return matches(half, PATTERN(0xf07f, 0x6001)) ? i_type(OP_IMM, 0, RV_ZERO, RV_ZERO, 0) : 0;
}

static inline bool rv_is_compressed(uint32_t word)
{
	return bits(word, 1, 0) != 3;
}

// Of any instruction. A compressed one is in the low half, and gives 0 if it is not known.
static inline uint32_t rv_full_word(uint32_t word)
{
	return rv_is_compressed(word) ? expand_compressed(word) ?: expand_newer_compressed(word)
				      : word;
}
