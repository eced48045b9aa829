// Reads one block of the program's code. The translator's lock must be held.
#pragma once

#include "translator/decode.h"
#include "translator/modules.h"

struct source {
	struct instruction instructions[WIRE_MAX_BLOCK_LENGTH];
	int length;
	struct code_range range;
	bool is_volatile; // it can change without a system call
};

// `length` is 0 unless the result is DECODED. `range` is kept if it holds the address.
enum decode_result source_read(uint64_t address, struct source *source);
// Makes it a block, not yet translated. See struct wire_block for `after_call`.
uint32_t source_register(const struct source *source, uint8_t after_call);

static inline const struct instruction *source_last(const struct source *source)
{
	return &source->instructions[source->length - 1];
}

static inline bool source_range_holds(const struct source *source, uint64_t address)
{
	return address >= source->range.start && address < source->range.end;
}
