// The fields and patterns of A64 instructions, as in Arm's "A64 instruction set encoding".
#pragma once

#include "wire/bits.h"

// The fields that name registers: Rd or Rt, Rn, Rm or Rs, and Ra or Rt2.
enum { D, N, M, A };

#define NO_OP 0xd503201fU
#define CONDITION_BRANCH PATTERN(0xff000000, 0x54000000)
#define COMPARE_BRANCH PATTERN(0x7e000000, 0x34000000)
#define TEST_BRANCH PATTERN(0x7e000000, 0x36000000)
#define COPY_OR_FILL PATTERN(0xfb200c00, 0x19000400) // cpyp, setp and their kin

// Both take a word that matches COPY_OR_FILL.
static inline bool is_fill(uint32_t word)
{
	return bits(word, 23, 22) == 3;
}

// 0 for the first of the three instructions, and 2 for the last.
static inline uint32_t copy_or_fill_stage(uint32_t word)
{
	return is_fill(word) ? bits(word, 15, 14) : bits(word, 23, 22);
}
