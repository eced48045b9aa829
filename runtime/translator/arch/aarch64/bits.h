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
