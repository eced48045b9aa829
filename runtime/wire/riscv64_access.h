// Decodes the accesses and lanes of RV64GC with V: see risc_access.h. What is no valid instruction
// may give anything.
#pragma once

#include "wire/risc_access.h"
#include "wire/riscv64_compressed.h"

// What CBO.ZERO clears, as the profile RVA22 requires.
enum { RV_ZEROED_BLOCK = 64 };

static inline uint8_t rv_general_at(uint32_t word, int first)
{
	return bits(word, first + 4, first) ?: RISC_NO_REGISTER;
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

static inline struct risc_access rv_vector_access(uint32_t word, bool loads)
{
	enum { UNIT_STRIDE = 0, STRIDED = 2, WHOLE_REGISTERS = 8, MASK = 11 };
	uint32_t mode = bits(word, 27, 26), variant = bits(word, 24, 20);
	int width = (int)bits(word, 13, 12), fields = (int)bits(word, 31, 29) + 1;
	struct risc_access access = risc_access_new(CONTIGUOUS_ACCESS, rv_general_at(word, 15),
						    fields << width, loads, !loads);
	access.lanes = (struct scalable_lanes){ RVV_ELEMENTS, .is_masked = !bit(word, 25) };
	// How far apart the registers of further fields lie depends on vtype.
	access.data_kind = VECTOR_DATA;
	access.data[0] = bits(word, 11, 7);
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
	uint32_t opcode = bits(word, 31, 27);
	bool stores = opcode == STORE_CONDITIONAL;
	struct risc_access access =
		rv_transfer(bits(word, 19, 15), 0, (int)bits(word, 14, 12), !stores, false,
			    stores ? bits(word, 24, 20) : bits(word, 11, 7));
	access.writes = opcode != LOAD_RESERVED;
	access.operand = stores ? RISC_NO_REGISTER : rv_general_at(word, 20);
	access.status = stores ? rv_general_at(word, 7) : RISC_NO_REGISTER;
	return access;
}

// A compressed instruction is in the low half of `word`.
static inline struct risc_access riscv64_access_of(uint32_t word)
{
	word = rv_full_word(word);
	uint32_t opcode = word & 0x7f, type = bits(word, 14, 12), base = bits(word, 19, 15);
	bool loads = opcode < OP_STORE;
	bool is_float = opcode == OP_LOAD_FP || opcode == OP_STORE_FP;
	if (opcode == OP_AMO)
		return rv_atomic(word);
	if ((word & 0xfff07fff) == (0x00402000 | OP_MISC_MEM)) {
		struct risc_access access = risc_access_new(WHOLE_ACCESS, rv_general_at(word, 15),
							    RV_ZEROED_BLOCK, false, true);
		access.is_aligned_down = true;
		return access;
	}
	if (!is_float && opcode != OP_LOAD && opcode != OP_STORE)
		return risc_access_none(NO_ACCESS);
	if (is_float && has_vector_width(word))
		return rv_vector_access(word, loads);
	int32_t offset = loads ? signed_bits(word, 31, 20)
			       : 32 * signed_bits(word, 31, 25) + (int32_t)bits(word, 11, 7);
	struct risc_access access =
		rv_transfer(base, offset, (int)(is_float ? type : type & 3), loads, is_float,
			    loads ? bits(word, 11, 7) : bits(word, 24, 20));
	access.is_signed &= type < 4;
	return access;
}

// Of RVV's accesses and all its arithmetic.
static inline struct scalable_lanes riscv64_lanes_of(uint32_t word)
{
	enum { CONFIGURES = 7, WITH_CARRY = 4 };
	uint32_t type = bits(word, 14, 12);
	if ((word & 0x7f) != OP_V || type == CONFIGURES)
		return riscv64_access_of(word).lanes;
	bool has_carry = bits(word, 31, 28) == WITH_CARRY && (type == 0 || type == 3 || type == 4);
	return (struct scalable_lanes){ RVV_ELEMENTS, .is_masked = !bit(word, 25) && !has_carry };
}
