// The memory that an instruction of AArch64 or RISC-V accesses, and the lanes that it works on. The
// translator simulates those accesses and counts those lanes, and sear turns the counts into flops
// and bytes, so the two must agree. aarch64_access.h and riscv64_access.h decode them.
#pragma once

#include "wire/bits.h"

// For a register that is absent, or always 0. On AArch64, 31 is the stack pointer.
enum { RISC_NO_REGISTER = 32 };

// Lanes whose number is known only at run time.
enum lane_source {
	NO_LANES,
	SVE_LANES,	    // those of `width` that fit a vector
	RVV_ELEMENTS,	    // vl, of the width in vtype
	RVV_MASK_BYTES,	    // those that hold vl bits
	RVV_REGISTER_BYTES, // vlenb
};

struct scalable_lanes {
	uint8_t source;
	uint8_t width; // a lane has 1 << width bytes
	bool is_masked;
	uint8_t mask; // its register
};

enum access_spread {
	NO_ACCESS,
	UNKNOWN_ACCESS, // of an extension that is not decoded
	WHOLE_ACCESS,	// `size` bytes
	// With these, each lane that is on accesses `size` bytes.
	CONTIGUOUS_ACCESS,
	STRIDED_ACCESS, // the register `index` holds the distance
	INDEXED_ACCESS, // the vector `index` holds each lane's index
};

enum index_extension { WHOLE_INDEX, UNSIGNED_WORD_INDEX, SIGNED_WORD_INDEX };

// The address is `base + (index << shift) + offset`.
struct risc_access {
	int32_t offset;
	uint16_t size;
	uint8_t spread;
	uint8_t base, index, shift, extension;
	uint8_t index_width; // of an INDEXED_ACCESS, as `width` above
	bool reads, writes;
	bool is_relative;	    // the offset counts from the instruction
	bool offset_counts_vectors; // in units of the bytes of all lanes
	bool is_sized_by_vtype;	    // `size` is to be multiplied by the bytes of an element
	bool is_aligned_down;	    // to its size
	struct scalable_lanes lanes;

	// Afterwards the base moves by this, and by that register.
	int16_t step;
	uint8_t step_register;

	// The registers that are loaded or stored. Each has an equal part of the bytes.
	uint8_t data[4], data_count;
	enum { GENERAL_DATA, FLOAT_DATA, VECTOR_DATA, PREDICATE_DATA } data_kind : 8;
	bool is_signed;	 // a load extends by the sign
	bool keeps_rest; // a load leaves the other lanes as they are
	// Of an atomic or exclusive: one more general register that it reads, and one that it sets.
	uint8_t operand, status;
};

static inline struct risc_access risc_access_new(enum access_spread spread, uint8_t base,
						 uint16_t size, bool reads, bool writes)
{
	return (struct risc_access){ .size = size,
				     .spread = spread,
				     .base = base,
				     .index = RISC_NO_REGISTER,
				     .reads = reads,
				     .writes = writes,
				     .step_register = RISC_NO_REGISTER,
				     .operand = RISC_NO_REGISTER,
				     .status = RISC_NO_REGISTER };
}

static inline struct risc_access risc_access_none(enum access_spread spread)
{
	return risc_access_new(spread, RISC_NO_REGISTER, 0, false, false);
}
