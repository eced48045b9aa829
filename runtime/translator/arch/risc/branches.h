// Between branches.c and the decoder of each architecture.
#pragma once

#include "translator/engine/instruction.h"

// Changes the kind of a JUMP that is a region marker. So many bytes can be read from its start.
void find_marker(struct instruction *jump, size_t available);

// The instructions that a linker's stub is made of. Each writes the register of its first field,
// from that of its second and a number.
struct stub_step {
	enum { STUB_OTHER, STUB_IDLES, STUB_SETS, STUB_ADDS, STUB_LOADS } kind;
	uint64_t number;
};

struct stub_step stub_step_of(uint32_t word);
