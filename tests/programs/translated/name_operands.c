// For each word on standard input: writes which of its fields the translator takes to hold a
// general register, or 0xff if it does not know; and what its low half expands to on RISC-V.
#include <stdio.h>

#include "translator/arch/risc/operands.h"
#include "wire/riscv64_compressed.h"

int main(void)
{
	for (uint32_t word; fread(&word, sizeof(word), 1, stdin);) {
		struct operands operands = operands_of(word);
		uint32_t answer[] = { operands.are_unknown ? 0xff
							   : operands.reads | operands.writes,
				      expand_compressed(word) };
		fwrite(answer, sizeof(answer), 1, stdout);
	}
}
