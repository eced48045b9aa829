// It follows the three quadrants of the "C" extension's opcode map.
#include "translator/arch/riscv64/compressed.h"

#include "translator/arch/riscv64/bits.h"

enum { ZERO = 0, RA = 1, SP = 2 };
enum { WORD = 2, DOUBLE = 3 }; // the funct3 of a load or store

// Most forms have three bits for a register, which stand for x8 to x15.
static uint32_t short_register(uint16_t half, int low)
{
	return 8 + bits(half, low + 2, low);
}

static uint32_t six_bits(uint16_t half)
{
	return bit(half, 12) << 5 | bits(half, 6, 2);
}

static uint32_t expand_access(uint16_t half)
{
	uint32_t reg = short_register(half, 2), base = short_register(half, 7);
	uint32_t of_double = bits(half, 6, 5) << 6 | bits(half, 12, 10) << 3;
	uint32_t of_word = bit(half, 5) << 6 | bits(half, 12, 10) << 3 | bit(half, 6) << 2;
	uint32_t on_stack = bits(half, 10, 7) << 6 | bits(half, 12, 11) << 4 | bit(half, 5) << 3 |
			    bit(half, 6) << 2;
	switch (bits(half, 15, 13)) {
	case 0:
		return on_stack ? i_type(OP_IMM, 0, reg, SP, on_stack) : 0;
	case 1:
		return i_type(OP_LOAD_FP, DOUBLE, reg, base, of_double);
	case 2:
		return i_type(OP_LOAD, WORD, reg, base, of_word);
	case 3:
		return i_type(OP_LOAD, DOUBLE, reg, base, of_double);
	case 5:
		return s_type(OP_STORE_FP, DOUBLE, base, reg, of_double);
	case 6:
		return s_type(OP_STORE, WORD, base, reg, of_word);
	case 7:
		return s_type(OP_STORE, DOUBLE, base, reg, of_double);
	default:
		return 0;
	}
}

static uint32_t expand_arithmetic(uint16_t half)
{
	enum { SUBTRACTS = 0x20, SHIFT_RIGHT = 5, ARITHMETIC_SHIFT = 0x400, AND = 7 };
	static const uint8_t operations[] = { 0, 4, 6, 7 }; // sub, xor, or, and
	uint32_t reg = short_register(half, 7), other = short_register(half, 2);
	uint32_t which = bits(half, 6, 5);
	switch (bits(half, 11, 10)) {
	case 0:
		return i_type(OP_IMM, SHIFT_RIGHT, reg, reg, six_bits(half));
	case 1:
		return i_type(OP_IMM, SHIFT_RIGHT, reg, reg, ARITHMETIC_SHIFT | six_bits(half));
	case 2:
		return i_type(OP_IMM, AND, reg, reg, sign_extend(six_bits(half), 6));
	default:
		if (!bit(half, 12))
			return r_type(OP_OP, operations[which], which ? 0 : SUBTRACTS, reg, reg,
				      other);
		return which < 2 ? r_type(OP_OP_32, 0, which ? 0 : SUBTRACTS, reg, reg, other) : 0;
	}
}

static uint32_t expand_number_or_branch(uint16_t half)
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
		return i_type(OP_IMM, 0, reg, ZERO, number);
	case 3:
		if (!number)
			return 0;
		return reg == SP ? i_type(OP_IMM, 0, SP, SP, sign_extend(of_stack, 10))
				 : u_type(OP_LUI, reg, number * 4096);
	case 4:
		return expand_arithmetic(half);
	case 5:
		return j_type(ZERO, sign_extend(of_jump, 12));
	default:
		return b_type(bit(half, 13), short_register(half, 7), ZERO,
			      sign_extend(of_branch, 9));
	}
}

static uint32_t expand_stack_or_register(uint16_t half)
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
		return i_type(OP_LOAD_FP, DOUBLE, reg, SP, double_load);
	case 2:
		return reg ? i_type(OP_LOAD, WORD, reg, SP, word_load) : 0;
	case 3:
		return reg ? i_type(OP_LOAD, DOUBLE, reg, SP, double_load) : 0;
	case 4:
		if (other) // add, mv
			return r_type(OP_OP, 0, 0, reg, bit(half, 12) ? reg : ZERO, other);
		if (reg)
			return i_type(OP_JALR, 0, bit(half, 12) ? RA : ZERO, reg, 0);
		return bit(half, 12) ? i_type(OP_SYSTEM, 0, ZERO, ZERO, 1) : 0; // ebreak
	case 5:
		return s_type(OP_STORE_FP, DOUBLE, SP, other, double_store);
	case 6:
		return s_type(OP_STORE, WORD, SP, other,
			      bits(half, 8, 7) << 6 | bits(half, 12, 9) << 2);
	default:
		return s_type(OP_STORE, DOUBLE, SP, other, double_store);
	}
}

uint32_t expand_compressed(uint16_t half)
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
