// What an engine yields from the counting pass: the loops of each function. Those of the plugin
// are all outermost.
//
// A loop's counts hold its inner loops and the loop-free code of what it calls, but not the loops
// of its callees. A sample of the timing pass is treated alike: it goes to the innermost frame of
// its stack that lies in some loop's `code`.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/array.h"
#include "recording/loop_values.h"

// The ELF file's own virtual addresses.
struct code_range {
	uint64_t start, end;
};

// Its strings and arrays are its own. A vector loop and its remainder are one of these.
struct counted_loop {
	uint64_t counts[LOOP_SUM_KINDS]; // of all threads and processes together
	uint32_t parent; // the index of the loop around it, plus one. That comes earlier
	bool is_modelled;
	// The distance between the misses of the instruction that has the most strided bytes.
	uint64_t stride, most_strided;
	uint32_t threads; // that ran it

	// From the translator.
	char *module;	  // the file's path
	char *build_id;	  // lower-case hex, or NULL
	uint64_t closing; // the address of the branch that gives the loop its source line
	uint64_t busiest; // the instruction with the most flops, or else its first
	ARRAY(struct code_range) code; // without that of its inner loops
	ARRAY(uint32_t) lines; // of an outermost loop: those of `closing`, and then all others

	// From the plugin, whose marks in the binary lead from an address to `key`.
	uint64_t key;
	char *symbol; // the translator gives this too
	char *file;
	uint32_t line;
};

struct counted_loops {
	ARRAY(struct counted_loop) loops;
	char *clocked_function; // see clocked_loops.h
	bool has_timer;
	struct string_list notes; // sentences on whatever makes the counts less than the truth
};

// Adds the counts from the kind `first` on, and what is modelled.
void counted_loop_add(struct counted_loop *sum, const struct counted_loop *part, int first);
void counted_loops_release(struct counted_loops *counted);
