// Spends its time below a function with the symbol that the build chooses.
#include "work.h"

#ifndef SYMBOL
#define SYMBOL "chosen"
#endif

void chosen(void) __asm__(SYMBOL);

KEEP void chosen(void)
{
	burn_ms(100);
}

#ifdef WITH_LEAN_RUNTIME
void lean_dec_ref_cold(void);

void lean_dec_ref_cold(void)
{
}
#endif

int main(void)
{
	chosen();
	return 0;
}
