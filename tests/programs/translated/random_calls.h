// What the functions that random_compiled.py writes have in common.
#pragma once

#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#define FUNCTION extern "C" __attribute__((noipa))

enum { FUNCTIONS = 8 };
typedef void Function();

extern Function *const functions[FUNCTIONS];
extern unsigned long state;
extern int allowance, throws_left;
extern bool can_throw;
extern sigjmp_buf *catcher;

FUNCTION void cleanup();
FUNCTION int compare(const void *, const void *);

#define INLINE inline __attribute__((always_inline))

static INLINE unsigned next()
{
	state = state * 6364136223846793005UL + 1442695040888963407UL;
	return state >> 40;
}

// Restores what a catch or a jump skipped. A jump may not pass it, as it has a destructor.
struct Guard {
	sigjmp_buf *outer = catcher;
	bool could_throw = can_throw;

	INLINE Guard()
	{
		catcher = nullptr;
	}

	INLINE ~Guard()
	{
		catcher = outer;
		can_throw = could_throw;
		cleanup();
	}
};
