// What sear, the Clang plugin and the plugin's runtime agree on.
//
// sear names a shared file in the environment. Each thread takes chunks of it, and keeps there one
// record for each function with loops that it has run. All counts are in that file at all times, so
// they survive any end of the program.
#pragma once

#include <stdint.h>

#include "wire/loop_counts.h"

#define LOOPS_VARIABLE "SEAR_LOOPS"
#define LOOPS_MAGIC UINT64_C(0x706f6f6c72616573)
#define LOOPS_FILE_SIZE (UINT64_C(4) << 30)
// Chunks are multiples of the largest page size. The first holds only the header.
#define LOOPS_CHUNK_UNIT (UINT64_C(64) << 10)

enum { LOOPS_VERSION = 1 };

struct loops_header {
	// These three keep their places in every version.
	uint64_t magic;
	uint32_t version;
	uint32_t saw_other_version;

	uint32_t is_counting; // or else this is the timing pass
	uint32_t saw_plugin;
	uint32_t ran_out;
	uint64_t used;
};

// The header of a chunk. Records follow it, each a description and then its 64-bit counters.
struct loops_chunk {
	uint64_t size, used; // with this header
	uint64_t thread;     // the offset of the thread's first chunk
	struct loops_chunk *previous;
};

// Describes one function. Its loops, its terms, and texts that end with NUL follow. The function's
// counters begin with LOOP_COUNT_KINDS for each loop, to which callees add.
struct loops_description {
	uint32_t size; // with the loops, terms and texts; a multiple of 8
	uint32_t counter_count, loop_count, term_count;
};

struct loops_loop {
	uint64_t key;
	uint32_t symbol, file; // offsets in the description
	uint32_t line, unused;
};

// Each step of `counter` adds `weight` to one count of a loop.
struct loops_term {
	uint32_t counter, loop, kind, weight;
};

static inline uint64_t loops_record_size(const struct loops_description *description)
{
	return description->size + description->counter_count * sizeof(uint64_t);
}

// This section marks where each block of a function with loops begins.
#define LOOPS_MARKS_SECTION "sear_loops"

struct loops_mark {
	uint64_t address;
	uint64_t key; // of its loop, or 0
};
