#pragma once

// A function that is called at every level of optimization, and is never cloned or merged.
#ifdef __clang__
#define CALLED __attribute__((noinline, weak))
#else
#define CALLED __attribute__((noipa))
#endif
#define UNTRACED __attribute__((no_instrument_function)) NO_SLEDS
#ifdef __clang__
#define NO_SLEDS __attribute__((xray_never_instrument))
#else
#define NO_SLEDS
#endif

// Keeps the call before it from becoming a jump or a loop.
#define STAY() __asm__ volatile("" ::: "memory")

#define CHECK(condition)                                                        \
	do {                                                                    \
		if (!(condition)) {                                             \
			fprintf(stderr, "line %d: %s\n", __LINE__, #condition); \
			_exit(1);                                               \
		}                                                               \
	} while (0)
