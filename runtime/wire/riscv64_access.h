// Decodes the accesses and lanes of RV64GC with V: see risc_access.h. What is no valid instruction
// may give anything.
#pragma once

#include "wire/risc_access.h"

enum rv_opcode {
	RV_LOAD = 0x03,
	RV_LOAD_FLOAT = 0x07,
	RV_MISC_MEMORY = 0x0f,
	RV_IMMEDIATE = 0x13,
	RV_ADD_TO_PC = 0x17,
	RV_IMMEDIATE_WORD = 0x1b,
	RV_STORE = 0x23,
	RV_STORE_FLOAT = 0x27,
	RV_ATOMIC = 0x2f,
	RV_REGISTERS = 0x33,
	RV_UPPER = 0x37,
	RV_REGISTERS_WORD = 0x3b,
	RV_VECTOR = 0x57,
	RV_BRANCH = 0x63,
	RV_JUMP_TO_REGISTER = 0x67,
	RV_JUMP = 0x6f,
	RV_SYSTEM = 0x73,
};

// What CBO.ZERO clears, as the profile RVA22 requires.
enum { RV_ZEROED_BLOCK = 64 };

static inline bool rv_is_compressed(uint32_t word)
{
	return (word & 3) != 3;
}

static inline uint8_t rv_general_at(uint32_t word, int first)
{
	return bits_of(word, first, 5) ?: RISC_NO_REGISTER;
}

static inline struct risc_access rv_transfer(uint32_t base, int32_t offset, int width, bool loads,
					     bool is_float, uint32_t data)
{
	struct risc_access access =
		risc_access_new(WHOLE_ACCESS, base ?: RISC_NO_REGISTER, 1 << width, loads, !loads);
	access.offset = offset;
	access.data_kind = is_float ? FLOAT_DATA : GENERAL_DATA;
	access.data[0] = data || is_float ? data : RISC_NO_REGISTER;
	access.data_count = 1;
	access.is_signed = loads && !is_float;
	return access;
}

// The loads and stores of bytes and halves, of the extension Zcb.
static inline struct risc_access rv_compressed_narrow(uint32_t word)
{
	bool is_half = bits_of(word, 10, 1);
	uint32_t offset = bits_of(word, 5, 1) << 1 | (is_half ? 0 : bits_of(word, 6, 1));
	struct risc_access access =
		rv_transfer(8 + bits_of(word, 7, 3), (int32_t)offset, is_half ? 1 : 0,
			    !bits_of(word, 11, 1), false, 8 + bits_of(word, 2, 3));
	access.is_signed = is_half && bits_of(word, 6, 1);
	return access;
}

// An offset's bits above the fifth take the place of those that alignment makes 0.
static inline struct risc_access rv_compressed(uint32_t word)
{
	enum { STACK = 2, FLOAT = 1, WORD = 2 };
	uint32_t quadrant = word & 3, type = bits_of(word, 13, 2);
	bool loads = !bits_of(word, 15, 1);
	if (quadrant == 0 && !type && !loads)
		return rv_compressed_narrow(word);
	if (quadrant == 1 || !type)
		return risc_access_none(NO_ACCESS);
	int width = type == WORD ? 2 : 3;
	if (quadrant == 0) {
		uint32_t offset = bits_of(word, 10, 3) << 3 | bits_of(word, 5, 1) << 6 |
				  bits_of(word, 6, 1) << (type == WORD ? 2 : 7);
		return rv_transfer(8 + bits_of(word, 7, 3), (int32_t)offset, width, loads,
				   type == FLOAT, 8 + bits_of(word, 2, 3));
	}
	uint32_t field =
		loads ? bits_of(word, 12, 1) << 5 | bits_of(word, 2, 5) : bits_of(word, 7, 6);
	uint32_t high = bits_of(field, 0, width);
	return rv_transfer(STACK, (int32_t)(field - high + (high << 6)), width, loads,
			   type == FLOAT, bits_of(word, loads ? 7 : 2, 5));
}

static inline struct risc_access rv_vector_access(uint32_t word, bool loads)
{
	enum { UNIT_STRIDE = 0, STRIDED = 2, WHOLE_REGISTERS = 8, MASK = 11 };
	uint32_t mode = bits_of(word, 26, 2), variant = bits_of(word, 20, 5);
	int width = (int)bits_of(word, 12, 2), fields = (int)bits_of(word, 29, 3) + 1;
	struct risc_access access = risc_access_new(CONTIGUOUS_ACCESS, rv_general_at(word, 15),
						    fields << width, loads, !loads);
	access.lanes = (struct scalable_lanes){ RVV_ELEMENTS, .is_masked = !bits_of(word, 25, 1) };
	// How far apart the registers of further fields lie depends on vtype.
	access.data_kind = VECTOR_DATA;
	access.data[0] = bits_of(word, 7, 5);
	access.data_count = 1;
	if (mode == STRIDED) {
		access.spread = STRIDED_ACCESS;
		access.index = rv_general_at(word, 20);
	} else if (mode != UNIT_STRIDE) {
		access.spread = INDEXED_ACCESS;
		access.index = variant;
		access.index_width = width;
		access.size = fields;
		access.is_sized_by_vtype = true;
	} else if (variant == WHOLE_REGISTERS) {
		access.lanes.source = RVV_REGISTER_BYTES;
		access.size = fields;
	} else if (variant == MASK) {
		access.lanes.source = RVV_MASK_BYTES;
	}
	return access;
}

static inline struct risc_access rv_atomic(uint32_t word)
{
	enum { LOAD_RESERVED = 2, STORE_CONDITIONAL = 3 };
	uint32_t opcode = bits_of(word, 27, 5);
	bool stores = opcode == STORE_CONDITIONAL;
	struct risc_access access = rv_transfer(bits_of(word, 15, 5), 0, (int)bits_of(word, 12, 3),
						!stores, false, bits_of(word, stores ? 20 : 7, 5));
	access.writes = opcode != LOAD_RESERVED;
	access.operand = stores ? RISC_NO_REGISTER : rv_general_at(word, 20);
	access.status = stores ? rv_general_at(word, 7) : RISC_NO_REGISTER;
	return access;
}

// A compressed instruction is in the low half of `word`.
static inline struct risc_access riscv64_access_of(uint32_t word)
{
	if (rv_is_compressed(word))
		return rv_compressed(word);
	uint32_t opcode = word & 0x7f, type = bits_of(word, 12, 3), base = bits_of(word, 15, 5);
	bool loads = opcode < RV_STORE;
	bool is_float = opcode == RV_LOAD_FLOAT || opcode == RV_STORE_FLOAT;
	if (opcode == RV_ATOMIC)
		return rv_atomic(word);
	if ((word & 0xfff07fff) == (0x00402000 | RV_MISC_MEMORY)) {
		struct risc_access access = risc_access_new(WHOLE_ACCESS, rv_general_at(word, 15),
							    RV_ZEROED_BLOCK, false, true);
		access.is_aligned_down = true;
		return access;
	}
	if (!is_float && opcode != RV_LOAD && opcode != RV_STORE)
		return risc_access_none(NO_ACCESS);
	if (is_float && (type == 0 || type > 4))
		return rv_vector_access(word, loads);
	int32_t offset = loads ? signed_bits_of(word, 20, 12)
			       : 32 * signed_bits_of(word, 25, 7) + (int32_t)bits_of(word, 7, 5);
	struct risc_access access = rv_transfer(base, offset, (int)(is_float ? type : type & 3),
						loads, is_float, bits_of(word, loads ? 7 : 20, 5));
	access.is_signed &= type < 4;
	return access;
}

// Of RVV's accesses and all its arithmetic.
static inline struct scalable_lanes riscv64_lanes_of(uint32_t word)
{
	enum { CONFIGURES = 7, WITH_CARRY = 4 };
	uint32_t type = bits_of(word, 12, 3);
	if ((word & 0x7f) != RV_VECTOR || type == CONFIGURES)
		return riscv64_access_of(word).lanes;
	bool has_carry =
		bits_of(word, 28, 4) == WITH_CARRY && (type == 0 || type == 3 || type == 4);
	return (struct scalable_lanes){ RVV_ELEMENTS,
					.is_masked = !bits_of(word, 25, 1) && !has_carry };
}
