// The formats and major opcodes of RISC-V's unprivileged manual.
#pragma once

#include "wire/bits.h"

// The fields that name registers.
enum { RD, RS1, RS2, RS3 };

enum opcode {
	OP_LOAD = 0x03,
	OP_LOAD_FP = 0x07,
	OP_MISC_MEM = 0x0f,
	OP_IMM = 0x13,
	OP_AUIPC = 0x17,
	OP_IMM_32 = 0x1b,
	OP_STORE = 0x23,
	OP_STORE_FP = 0x27,
	OP_AMO = 0x2f,
	OP_OP = 0x33,
	OP_LUI = 0x37,
	OP_OP_32 = 0x3b,
	OP_MADD = 0x43,
	OP_MSUB = 0x47,
	OP_NMSUB = 0x4b,
	OP_NMADD = 0x4f,
	OP_FP = 0x53,
	OP_V = 0x57,
	OP_BRANCH = 0x63,
	OP_JALR = 0x67,
	OP_JAL = 0x6f,
	OP_SYSTEM = 0x73,
	OP_VE = 0x77,
};

static inline enum opcode opcode_of(uint32_t word)
{
	return bits(word, 6, 0);
}

static inline uint32_t funct3_of(uint32_t word)
{
	return bits(word, 14, 12);
}

// Of OP_LOAD_FP and OP_STORE_FP.
static inline bool has_vector_width(uint32_t word)
{
	return funct3_of(word) == 0 || funct3_of(word) >= 5;
}

static inline uint32_t r_type(enum opcode opcode, uint32_t funct3, uint32_t funct7, uint32_t rd,
			      uint32_t rs1, uint32_t rs2)
{
	return funct7 << 25 | rs2 << 20 | rs1 << 15 | funct3 << 12 | rd << 7 | opcode;
}

static inline uint32_t i_type(enum opcode opcode, uint32_t funct3, uint32_t rd, uint32_t rs1,
			      int64_t number)
{
	return r_type(opcode, funct3, 0, rd, rs1, 0) | (uint32_t)number << 20;
}

static inline uint32_t s_type(enum opcode opcode, uint32_t funct3, uint32_t rs1, uint32_t rs2,
			      int64_t number)
{
	return r_type(opcode, funct3, bits(number, 11, 5), bits(number, 4, 0), rs1, rs2);
}

static inline uint32_t b_type(uint32_t funct3, uint32_t rs1, uint32_t rs2, int64_t distance)
{
	return r_type(OP_BRANCH, funct3, bit(distance, 12) << 6 | bits(distance, 10, 5),
		      bits(distance, 4, 1) << 1 | bit(distance, 11), rs1, rs2);
}

// The low 12 bits of the number are dropped.
static inline uint32_t u_type(enum opcode opcode, uint32_t rd, int64_t number)
{
	return bits(number, 31, 12) << 12 | rd << 7 | opcode;
}

static inline uint32_t j_type(uint32_t rd, int64_t distance)
{
	return (uint32_t)bit(distance, 20) << 31 | bits(distance, 10, 1) << 21 |
	       bit(distance, 11) << 20 | bits(distance, 19, 12) << 12 | rd << 7 | OP_JAL;
}

static inline int64_t i_number(uint32_t word)
{
	return sign_extend(bits(word, 31, 20), 12);
}

static inline int64_t b_distance(uint32_t word)
{
	return sign_extend(bit(word, 31) << 12 | bit(word, 7) << 11 | bits(word, 30, 25) << 5 |
				   bits(word, 11, 8) << 1,
			   13);
}

static inline int64_t j_distance(uint32_t word)
{
	return sign_extend(bit(word, 31) << 20 | bits(word, 19, 12) << 12 | bit(word, 20) << 11 |
				   bits(word, 30, 21) << 1,
			   21);
}
