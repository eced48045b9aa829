// What each architecture adds to the code that follows accesses and lanes.
#pragma once

#include "translator/arch/risc/emit.h"
#include "translator/engine/access_log.h"
#include "wire/risc_access.h"

_Static_assert((int)RISC_NO_REGISTER == NO_REGISTER, "the wire's registers are the translator's");

// As the program has it.
static inline uint32_t word_of(const struct instruction *instruction)
{
	uint32_t word = 0;
	memcpy(&word, instruction->bytes, instruction->shape.size);
	return word;
}

// Neither has lanes on a CPU that has no such vectors.
struct risc_access access_of(const struct instruction *instruction);
struct scalable_lanes lanes_of(const struct instruction *instruction);

// Whether the instruction only sets a whole register to another plus a number.
struct sum {
	uint8_t to, from;
	int32_t number;
};
bool read_sum(const struct instruction *instruction, struct sum *out);
// A bit for each general register that it may change, apart from the base of its access.
uint32_t changed_registers(const struct instruction *instruction);

// AArch64 copies or fills memory with three instructions in a row. The registers are those of the
// first, which stands for all the accesses.
enum bulk_stage { NOT_BULK, STARTS_BULK, CONTINUES_BULK };
struct bulk {
	enum bulk_stage stage;
	uint8_t to, from, length; // a fill is from NO_REGISTER
};
struct bulk bulk_of(const struct instruction *instruction);

// The most words that a mask fills, and a vector of indices.
int mask_word_count(void);
int index_word_count(void);
// The mask has a bit for each lane, at `lane << shift`.
uint8_t mask_shift_of(struct scalable_lanes lanes);

// Of a scalar access. `base` may be the stack pointer.
void asm_add_index(struct code *code, uint8_t to, uint8_t base, uint8_t index,
		   const struct address_form *form);
// All lanes, and those that are on.
void asm_count_lanes(struct code *code, uint8_t to, struct scalable_lanes lanes);
void asm_count_lanes_on(struct code *code, uint8_t to, struct scalable_lanes lanes);
// Multiplies a register by the bytes of a lane. It may change `spare`.
void asm_scale_by_lane(struct code *code, uint8_t reg, uint8_t spare, struct scalable_lanes lanes);
// These store to the address in ADDRESS_REGISTER, and may change TARGET_REGISTER.
void asm_store_mask(struct code *code, struct scalable_lanes lanes);
void asm_store_indices(struct code *code, const struct risc_access *access);

// For an access whose index is no vector and no stride.
struct address_form address_form_of(const struct instruction *instruction,
				    const struct risc_access *access);
// Leaves out the displacement. Returns the register that holds the result: `to`, or the base
// itself. It may change TARGET_REGISTER.
uint8_t emit_address(struct code *code, uint8_t to, const struct address_form *form);
