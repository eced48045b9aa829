// Reads the parts of an instruction word.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// The bits of `mask` are as in `value`.
struct pattern {
	uint32_t mask, value;
};
#define PATTERN(mask, value) ((struct pattern){ mask, value })

static inline bool matches(uint32_t word, struct pattern pattern)
{
	return (word & pattern.mask) == pattern.value;
}

// Both ends are included, as in the manuals.
static inline uint32_t bits(uint32_t word, int high, int low)
{
	return word >> low & ((2U << (high - low)) - 1);
}

static inline bool bit(uint32_t word, int index)
{
	return word >> index & 1;
}

// Of a number with so many bits.
static inline int64_t sign_extend(uint64_t number, int count)
{
	return (int64_t)(number << (64 - count)) >> (64 - count);
}

static inline int32_t signed_bits(uint32_t word, int high, int low)
{
	return (int32_t)sign_extend(word >> low, high - low + 1);
}
