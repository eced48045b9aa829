#pragma once

#include <stdint.h>

// The instruction of four bytes that a compressed one stands for, or 0 if RV64GC has none.
uint32_t expand_compressed(uint16_t half);
