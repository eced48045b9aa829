// The floating-point and vector registers, which hold the program's values while the translator
// runs.
#pragma once

#include "translator/base/system.h"

// x87 up to AVX-512, in the standard layout of XSAVE.
enum {
	VECTOR_FEATURES = 0xff,
	VECTOR_STATE_SIZE = 2688,
	VECTOR_HEADER_AT = 512,
	VECTOR_HEADER_SIZE = 64
};

struct vector_state {
	_Alignas(64) uint8_t bytes[VECTOR_STATE_SIZE];
};

static inline uint64_t enabled_features(void)
{
	uint32_t low, high;
	__asm__("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
	return (uint64_t)high << 32 | low;
}

// The header must have been zeroed once.
static inline void vectors_save(struct vector_state *state)
{
	__asm__ volatile("xsave64 %0" : "+m"(*state) : "a"(VECTOR_FEATURES), "d"(0));
}

static inline void vectors_restore(const struct vector_state *state)
{
	__asm__ volatile("xrstor64 %0" : : "m"(*state), "a"(VECTOR_FEATURES), "d"(0));
}

// As a program or a signal handler finds them.
static inline void vectors_reset(void)
{
	enum { MXCSR_AT = 24 };
	static const struct vector_state initial = { .bytes = { [MXCSR_AT] = 0x80, 0x1f } };
	vectors_restore(&initial);
}
