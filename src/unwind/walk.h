// From registers and stack bytes to a list of frames.
#pragma once

#include "recording/recording.h"
#include "unwind/inference.h"
#include "unwind/stack_memory.h"

enum { WALK_MAX_DEPTH = 1000000 };

// A run of executable addresses in a process.
struct code_region {
	uint64_t start, end;
	uint64_t bias; // a process address less this is an address of the module
	uint32_t module;
	struct rule_table *rules;    // or NULL
	struct inference *inference; // or NULL
};

// NULL if no code is mapped at the address. The result must last until the next call.
typedef const struct code_region *code_finder(void *context, uint64_t address);

// For each frame, `stride` words: its stack pointer, and then the registers that calls preserve, or
// 0 for one that is unknown. An interpreter's own frames are found from these.
struct frame_registers {
	ARRAY(uint64_t) words;
	size_t stride;
};

// Zero this struct before the first walk. It can be reused for later ones.
struct walk {
	ARRAY(struct location) frames; // innermost first
	enum stack_end end;
	uint64_t last_sp;		   // of the outermost frame reached
	bool changed_stacks;		   // some caller lay below its callee
	struct frame_registers *registers; // borrowed, and filled unless it is NULL
};

void walk_stack(const struct arch *arch, const struct registers *registers,
		struct stack_memory *memory, code_finder *find_code, void *context,
		struct walk *out);
