// Decodes the accesses and lanes of AArch64: see risc_access.h. The groups are those of the
// encoding index in Arm's manual. What is no valid instruction may give anything.
#pragma once

#include "wire/risc_access.h"

// What DC ZVA clears. The architecture allows other sizes.
enum { A64_ZEROED_BLOCK = 64 };

static inline uint8_t a64_general_at(uint32_t word, int first)
{
	return bits(word, first + 4, first) == 31 ? RISC_NO_REGISTER : bits(word, first + 4, first);
}

// Of `count` registers from the one in the lowest bits on, which have `size` bytes together.
static inline struct risc_access a64_transfer(uint32_t word, uint16_t size, bool loads,
					      bool is_vector, int count)
{
	struct risc_access access =
		risc_access_new(WHOLE_ACCESS, bits(word, 9, 5), size, loads, !loads);
	access.data_kind = is_vector ? VECTOR_DATA : GENERAL_DATA;
	access.data_count = count;
	for (int i = 0; i < count; i++)
		access.data[i] = is_vector ? (word + i) % 32 : a64_general_at(word + i, 0);
	return access;
}

static inline struct risc_access a64_structures(uint32_t word)
{
	bool is_single = bit(word, 24), loads = bit(word, 22);
	uint32_t opcode = bits(word, 15, 12), width = bits(word, 11, 10), scale = opcode >> 2;
	bool is_broadcast = scale == 3;
	int count = opcode == 7 ? 1 : 4 - (int)scale, each = 8 << bit(word, 30);
	if (is_single) {
		count = (int)((opcode & 2) | bit(word, 21)) + 1;
		each = 1 << (is_broadcast ? width : scale == 2 ? 2 + (width & 1) : scale);
	}
	struct risc_access access = a64_transfer(word, count * each, loads, true, count);
	access.keeps_rest = is_single && !is_broadcast;
	if (bit(word, 23)) {
		access.step_register = a64_general_at(word, 16);
		access.step = access.step_register == RISC_NO_REGISTER ? access.size : 0;
	}
	return access;
}

// Exclusive, ordered, and compare-and-swap.
static inline struct risc_access a64_exclusive(uint32_t word)
{
	uint32_t width = bits(word, 31, 30);
	bool is_ordered = bit(word, 23), loads = bit(word, 22);
	bool has_two = bit(word, 21);
	if (has_two && (is_ordered || width < 2)) {
		int count = is_ordered ? 1 : 2;
		struct risc_access access = a64_transfer(word, is_ordered ? 1 << width : 8 << width,
							 true, false, count);
		access.writes = access.keeps_rest = true;
		access.operand = access.data[0];
		for (int i = 0; i < count; i++)
			access.data[i] = a64_general_at(word + (i << 16), 16);
		return access;
	}
	struct risc_access access =
		a64_transfer(word, (1 + has_two) << width, loads, false, 1 + has_two);
	access.data[1] = a64_general_at(word, 10);
	if (!is_ordered && !loads)
		access.status = a64_general_at(word, 16);
	return access;
}

static inline struct risc_access a64_literal(uint32_t word)
{
	uint32_t opcode = bits(word, 31, 30);
	bool is_vector = bit(word, 26);
	if (opcode == 3)
		return risc_access_none(NO_ACCESS);
	struct risc_access access =
		a64_transfer(word, 4 << (is_vector ? opcode : opcode & 1), true, is_vector, 1);
	access.base = RISC_NO_REGISTER;
	access.offset = 4 * signed_bits(word, 23, 5);
	access.is_relative = true;
	access.is_signed = !is_vector && opcode == 2;
	return access;
}

// Pairs and single registers number their modes alike.
static inline void a64_set_offset(struct risc_access *access, uint32_t mode, int32_t offset)
{
	enum { POST_INDEXED = 1, PRE_INDEXED = 3 };
	access->offset = mode == POST_INDEXED ? 0 : offset;
	access->step = mode == POST_INDEXED || mode == PRE_INDEXED ? offset : 0;
}

static inline struct risc_access a64_pair(uint32_t word)
{
	uint32_t opcode = bits(word, 31, 30);
	bool is_vector = bit(word, 26), loads = bit(word, 22);
	if (opcode == 3)
		return risc_access_none(UNKNOWN_ACCESS);
	bool has_tag = !is_vector && !loads && opcode == 1;
	int each = is_vector ? 4 << opcode : opcode == 2 || has_tag ? 8 : 4;
	struct risc_access access = a64_transfer(word, 2 * each, loads, is_vector, 2);
	access.data[1] = is_vector ? bits(word, 14, 10) : a64_general_at(word, 10);
	a64_set_offset(&access, bits(word, 24, 23),
		       signed_bits(word, 21, 15) * (has_tag ? 16 : each));
	return access;
}

static inline struct risc_access a64_atomic(uint32_t word)
{
	enum { SWAP = 8, LOAD_ACQUIRE = 12 };
	uint32_t opcode = bits(word, 15, 12);
	if (bit(word, 26) || (opcode > SWAP && opcode != LOAD_ACQUIRE))
		return risc_access_none(UNKNOWN_ACCESS);
	struct risc_access access = a64_transfer(word, 1 << bits(word, 31, 30), true, false, 1);
	access.writes = opcode != LOAD_ACQUIRE;
	access.operand = a64_general_at(word, 16);
	return access;
}

// The base of such a load holds a signature too, which the address here keeps.
static inline struct risc_access a64_authenticated(uint32_t word)
{
	struct risc_access access = a64_transfer(word, 8, true, false, 1);
	access.offset = 8 * ((int32_t)bits(word, 20, 12) - 512 * (int32_t)bit(word, 22));
	access.step = bit(word, 11) ? access.offset : 0;
	return access;
}

static inline struct risc_access a64_single(uint32_t word)
{
	enum { BY_REGISTER = 2 };
	uint32_t opcode = bits(word, 23, 22), mode = bits(word, 11, 10);
	bool is_vector = bit(word, 26), is_ordered = !bit(word, 29);
	bool is_scaled = bit(word, 24) && !is_ordered;
	bool has_register = bit(word, 21) && !is_scaled;
	if (is_ordered && (has_register || mode != (is_vector ? 2 : 0)))
		return risc_access_none(UNKNOWN_ACCESS);
	if (has_register && mode != BY_REGISTER)
		return mode ? a64_authenticated(word) : a64_atomic(word);
	uint32_t width = is_vector && opcode >= 2 ? 4 : bits(word, 31, 30);
	if (width == 3 && opcode == 2)
		return risc_access_none(NO_ACCESS);
	struct risc_access access =
		a64_transfer(word, 1 << width, is_vector ? opcode & 1 : opcode, is_vector, 1);
	access.is_signed = !is_vector && opcode >= 2;
	if (is_scaled) {
		access.offset = (int32_t)(bits(word, 21, 10) << width);
	} else if (has_register) {
		access.index = a64_general_at(word, 16);
		access.shift = bit(word, 12) ? width : 0;
		access.extension = bit(word, 13)   ? WHOLE_INDEX
				   : bit(word, 15) ? SIGNED_WORD_INDEX
						   : UNSIGNED_WORD_INDEX;
	} else {
		a64_set_offset(&access, mode, signed_bits(word, 20, 12));
	}
	return access;
}

// ---- SVE. A lane of `width` in the register has `memory_width` in memory.

static inline struct risc_access sve_transfer(uint32_t word, enum access_spread spread, int width,
					      int memory_width, int count)
{
	struct risc_access access =
		a64_transfer(word, count << memory_width, bits(word, 31, 29) != 7, true, count);
	access.spread = spread;
	access.lanes = (struct scalable_lanes){ SVE_LANES, width, true, bits(word, 12, 10) };
	return access;
}

static inline struct risc_access sve_contiguous(uint32_t word, bool has_index, int width,
						int memory_width, int count)
{
	struct risc_access access =
		sve_transfer(word, CONTIGUOUS_ACCESS, width, memory_width, count);
	access.index = has_index ? a64_general_at(word, 16) : RISC_NO_REGISTER;
	access.shift = memory_width;
	access.offset = has_index ? 0 : signed_bits(word, 19, 16);
	access.offset_counts_vectors = true;
	return access;
}

// A load's type is its two widths. Those that extend by the sign have both inverted.
static inline struct risc_access sve_typed_load(uint32_t word, bool has_index, uint32_t type)
{
	type ^= type >> 2 > (type & 3) ? 15 : 0;
	return sve_contiguous(word, has_index, (int)(type & 3), (int)(type >> 2), 1);
}

// A load that fills all lanes from the same few bytes counts in full, whatever its predicate.
static inline struct risc_access sve_broadcast(struct risc_access access, int size, int32_t units)
{
	access.spread = WHOLE_ACCESS;
	access.size = size;
	access.offset = units * size;
	access.offset_counts_vectors = false;
	access.lanes = (struct scalable_lanes){ NO_LANES };
	return access;
}

// LDR and STR. A predicate has a byte for each lane of eight.
static inline struct risc_access sve_whole_register(uint32_t word)
{
	bool is_vector = bit(word, 14);
	struct risc_access access = sve_contiguous(word, false, 0, 0, 1);
	access.lanes = (struct scalable_lanes){ SVE_LANES, is_vector ? 0 : 3 };
	access.data_kind = is_vector ? VECTOR_DATA : PREDICATE_DATA;
	access.offset = 8 * signed_bits(word, 21, 16) + (int32_t)bits(word, 12, 10);
	return access;
}

static inline struct risc_access sve_indexed(uint32_t word, int width, bool is_scaled,
					     enum index_extension extension)
{
	int memory_width = (int)bits(word, 24, 23);
	struct risc_access access = sve_transfer(word, INDEXED_ACCESS, width, memory_width, 1);
	access.index = bits(word, 20, 16);
	access.index_width = width;
	access.shift = is_scaled ? memory_width : 0;
	access.extension = extension;
	return access;
}

// A vector of addresses, plus a register or a number.
static inline struct risc_access sve_addressed(uint32_t word, int width, bool has_register)
{
	struct risc_access access =
		sve_indexed(word, width, false, width == 2 ? UNSIGNED_WORD_INDEX : WHOLE_INDEX);
	access.index = bits(word, 9, 5);
	access.base = has_register ? a64_general_at(word, 16) : RISC_NO_REGISTER;
	access.offset = has_register ? 0 : (int32_t)bits(word, 20, 16) * access.size;
	return access;
}

static inline struct risc_access sve_gather(uint32_t word)
{
	int width = bit(word, 30) ? 3 : 2;
	uint32_t memory_width = bits(word, 24, 23), form = bits(word, 22, 21);
	uint32_t opcode = bits(word, 15, 13);
	bool is_scaled = form & 1;
	if (opcode >= 4 && form == 0)
		return opcode == 7 || (width == 2 && opcode == 6) ? risc_access_none(NO_ACCESS)
		       : width == 3 && opcode == 5		  ? risc_access_none(UNKNOWN_ACCESS)
						   : sve_addressed(word, width, true);
	if (opcode >= 4 && form == 1)
		return sve_addressed(word, width, false);
	if (opcode >= 4 && width == 2) {
		struct risc_access load =
			sve_typed_load(word, false, memory_width << 2 | (opcode & 3));
		return sve_broadcast(load, load.size, (int32_t)bits(word, 21, 16));
	}
	if (width == 2 && memory_width == 3)
		return form < 2 ? sve_whole_register(word) : risc_access_none(NO_ACCESS);
	// These would be bytes with scaled indices, and are prefetches.
	if (memory_width == 0 && is_scaled)
		return risc_access_none(NO_ACCESS);
	return sve_indexed(word, width, is_scaled,
			   opcode >= 4 ? WHOLE_INDEX
			   : form >= 2 ? SIGNED_WORD_INDEX
				       : UNSIGNED_WORD_INDEX);
}

static inline struct risc_access sve_load(uint32_t word)
{
	int width = (int)bits(word, 24, 23), count = (int)bits(word, 22, 21) + 1;
	uint32_t opcode = bits(word, 15, 13);
	bool has_index = opcode != 1 && opcode != 5 && opcode != 7;
	if (opcode == 4 || (bit(word, 20) && (opcode == 1 || opcode == 7)))
		return risc_access_none(UNKNOWN_ACCESS);
	if (opcode >= 2 && opcode < 6)
		return sve_typed_load(word, has_index, bits(word, 24, 21));
	struct risc_access access =
		sve_contiguous(word, has_index, width, width, opcode >= 6 ? count : 1);
	return opcode >= 6 ? access : sve_broadcast(access, 16 * count, access.offset);
}

static inline struct risc_access sve_store(uint32_t word)
{
	int memory_width = (int)bits(word, 24, 23), form = (int)bits(word, 22, 21);
	uint32_t opcode = bits(word, 15, 13);
	if ((opcode == 0 || opcode == 2) && memory_width == 3 && form < 2)
		return sve_whole_register(word);
	if (opcode == 3 || (opcode == 7 && bit(word, 20)))
		return sve_contiguous(word, opcode == 3, memory_width, memory_width, form + 1);
	if ((opcode == 2 || opcode == 7) && form >= memory_width)
		return sve_contiguous(word, opcode == 2, form, memory_width, 1);
	if (opcode == 1 && !(form & 1))
		return sve_addressed(word, form ? 2 : 3, true);
	if (opcode == 5)
		return form < 2 ? sve_indexed(word, 3, form & 1, WHOLE_INDEX)
				: sve_addressed(word, form & 1 ? 2 : 3, false);
	if (opcode == 4 || opcode == 6)
		return sve_indexed(word, form < 2 ? 3 : 2, form & 1,
				   opcode == 6 ? SIGNED_WORD_INDEX : UNSIGNED_WORD_INDEX);
	return risc_access_none(UNKNOWN_ACCESS);
}

static inline struct risc_access aarch64_access_of(uint32_t word)
{
	if ((word & 0xffffffe0) == 0xd50b7420) {
		struct risc_access access = risc_access_new(WHOLE_ACCESS, a64_general_at(word, 0),
							    A64_ZEROED_BLOCK, false, true);
		access.is_aligned_down = true;
		return access;
	}
	uint32_t group = bits(word, 31, 29);
	if ((word & 0x9e000000) == 0x84000000)
		return group == 7   ? sve_store(word)
		       : group == 5 ? sve_load(word)
				    : sve_gather(word);
	if ((word & 0x0a000000) != 0x08000000)
		return risc_access_none(NO_ACCESS);
	switch (bits(word, 29, 28)) {
	case 0:
		return bit(word, 26)   ? a64_structures(word)
		       : bit(word, 24) ? risc_access_none(UNKNOWN_ACCESS)
				       : a64_exclusive(word);
	case 1:
		return bit(word, 24) ? a64_single(word) : a64_literal(word);
	case 2:
		return a64_pair(word);
	default:
		return a64_single(word);
	}
}

// Of SVE's accesses, its arithmetic and SEL. A few instructions that widen have other lanes than
// these, but always the same number for each of these.
static inline struct scalable_lanes aarch64_lanes_of(uint32_t word)
{
	uint32_t opcode = bits(word, 15, 13), width = bits(word, 23, 22);
	bool is_second_half = bit(word, 21);
	struct scalable_lanes lanes = { SVE_LANES, width, false, bits(word, 12, 10) };
	switch (word >> 24) {
	case 0x04:
		lanes.is_masked = !is_second_half;
		lanes.source = !is_second_half || opcode == 0 || opcode == 3 ? SVE_LANES : NO_LANES;
		break;
	case 0x05:
		lanes.is_masked = true;
		lanes.mask = bits(word, 13, 10);
		__attribute__((fallthrough));
	case 0x25:
		lanes.source = is_second_half && opcode >= 6 ? SVE_LANES : NO_LANES;
		break;
	case 0x44:
		lanes.is_masked = !is_second_half && (opcode == 4 || opcode == 5);
		lanes.width = is_second_half && !width ? 1 : width;
		break;
	case 0x45:
		break;
	case 0x64:
		lanes.is_masked = !is_second_half;
		lanes.width = width ?: 1;
		break;
	case 0x65:
		// The estimates of a reciprocal have no predicate, nor has FTMAD.
		lanes.is_masked = is_second_half || (opcode && (word & 0x38e000) != 0x082000 &&
						     (word & 0x38e000) != 0x108000);
		lanes.width = width ?: 1;
		break;
	default:
		return aarch64_access_of(word).lanes;
	}
	return lanes;
}
