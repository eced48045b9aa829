// Decodes one basic block of the program's code. The translator's lock must be held.
#pragma once

#include "translator/engine/instruction.h"
#include "translator/engine/modules.h"

struct basic_block {
	struct instruction instructions[WIRE_MAX_BLOCK_LENGTH];
	int length;
	struct code_range range; // the function that it lies in, or the gap between two
	bool is_volatile;	 // it can change without a system call
};

// `length` is 0 unless the result is DECODED. `range` is kept if it holds the address.
enum decode_result basic_block_decode(uint64_t address, struct basic_block *decoded);
// Makes it a block, not yet translated. See struct wire_block for `inline_index`.
uint32_t basic_block_add(const struct basic_block *decoded, uint8_t inline_index);

// Whether it sets all flags, from this instruction on, before it reads any.
bool flags_are_dead(const struct basic_block *decoded, int index);

static inline const struct instruction *last_instruction(const struct basic_block *decoded)
{
	return &decoded->instructions[decoded->length - 1];
}

static inline bool is_in_range(const struct basic_block *decoded, uint64_t address)
{
	return address >= decoded->range.start && address < decoded->range.end;
}
