// What the C and the C++ unit of the corpus have in common.
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

extern volatile long sink;
int checksum(const char *text);
int first_twin(int count);
int second_twin(int count);
int unused(int count);

#ifdef __cplusplus
}
#endif

static inline long rotate(unsigned long value)
{
	return (long)(value << 7 | value >> 57);
}

static inline long mix(long value)
{
	return rotate(value * 31) ^ sink;
}
