// What an engine yields from the counting pass: the outermost loops of each function.
//
// A loop's counts hold its inner loops and the loop-free code of what it calls, but not the loops
// of its callees. A sample of the timing pass is treated alike: it goes to the innermost frame of
// its stack that lies in some loop's `code`.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/array.h"
#include "wire/loop_counts.h"

// The ELF file's own virtual addresses.
struct code_range {
	uint64_t start, end;
};

// Its strings and arrays are its own. A vector loop and its remainder are one of these.
struct counted_loop {
	uint64_t counts[LOOP_COUNT_KINDS]; // of all threads and processes together
	uint32_t threads;		   // that ran it

	// From the translator.
	char *module;	  // the file's path
	char *build_id;	  // lower-case hex, or NULL
	uint64_t closing; // the address of the branch that gives the loop its source line
	uint64_t busiest; // the instruction with the most flops, or else its first
	ARRAY(struct code_range) code;

	// From the plugin, whose marks in the binary lead from an address to `key`.
	uint64_t key;
	char *symbol, *file;
	uint32_t line;
};

struct counted_loops {
	ARRAY(struct counted_loop) loops;
	struct string_list notes; // sentences on whatever makes the counts less than the truth
};

void counted_loops_release(struct counted_loops *counted);
