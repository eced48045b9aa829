// For each word on standard input: writes which of its fields the translator takes to hold a
// general register, or 0xff if it does not know; and on RISC-V, what its low half expands to.
#include <stdio.h>

#include "translator/arch/risc/operands.h"

__attribute__((weak)) uint32_t expand_compressed(uint16_t half);

int main(void)
{
	for (uint32_t word; fread(&word, sizeof(word), 1, stdin);) {
		struct operands operands = operands_of(word);
		uint32_t answer[] = { operands.are_unknown ? 0xff
							   : operands.reads | operands.writes,
				      expand_compressed ? expand_compressed(word) : 0 };
		fwrite(answer, sizeof(answer), 1, stdout);
	}
}
