// What the decoders of both architectures share.
#pragma once

#include "translator/arch/risc/emit.h"

// The kinds from FIRST_ARCH_KIND on.
enum {
	READS_CLOCK = FIRST_ARCH_KIND, // into its first field, under --hermetic
	UNKNOWN_OPERANDS,	       // it may name a stolen register, and may not
	UNKNOWN_EXTENSION,	       // it has state or branches that the translator does not know
};

// An instruction that is PLAIN, until the decoder knows better.
struct shape shape_of(uint32_t word, uint8_t size);
// Whether it writes this register, as far as its fields say.
bool writes_register(const struct encoding *encoding, uint8_t reg);
// For an instruction that loads from the stack.
void note_restored_arguments(struct encoding *encoding);
