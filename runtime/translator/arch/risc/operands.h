// Which general registers an instruction names. It needs nothing else of the translator, so tests
// can ask it on any machine.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// An instruction names registers in fields of five bits. These have a bit for each such field that
// holds a general register. One that is changed only in part is read as well.
enum { FIELD_COUNT = 4 };
struct operands {
	uint8_t reads, writes;
	uint8_t pairs;	  // the field stands for the next register too
	bool are_unknown; // any field may hold one
};

struct operands operands_of(uint32_t word);
extern const uint8_t field_shifts[FIELD_COUNT];

static inline uint8_t field_register(uint32_t word, int field)
{
	return word >> field_shifts[field] & 31;
}

static inline uint32_t with_register(uint32_t word, int field, uint8_t reg)
{
	return word ^ (uint32_t)(field_register(word, field) ^ reg) << field_shifts[field];
}
