// What the simulation knows of a segment once it is translated: see wire/simulation.h.
#pragma once

#include "translator/engine/access_log.h"
#include "translator/tools/cache_model.h"

// Callgrind's.
enum { HISTORY_BITS = 7, ADDRESS_BITS = 7, TARGET_COUNT = 512 };

// Added to the address of a THREAD_ACCESS, so that it finds no line until it is completed.
#define THREAD_BIT (FETCH_BIT << 1)

// A fetch or an operand. Its address is `displacement` plus a word of the record, in wrapping sums.
struct step {
	uint64_t displacement;
	uint8_t word;
	uint8_t span;  // its size less one
	uint8_t shift; // of the size of its cache's lines
	uint8_t writes;
	uint8_t instruction;
	uint8_t kind : 3; // an enum access_kind
	bool is_fetch : 1, bypasses_caches : 1;
	uint16_t offset; // of its instruction, from the block's start
};

struct segment {
	uint64_t address; // of the block
	code_place place; // the same
	uint64_t next;	  // what follows the block
	uint32_t id, block;
	uint32_t first_site; // each step has one, and then the branch
	uint16_t branch_offset;
	uint8_t branch_bits; // the low ones of the branch's address
	uint8_t step_count;
	uint8_t branch;	 // an enum wire_site_kind, or 0
	uint8_t first;	 // instruction
	bool is_unusual; // some step repeats, has lanes, or bypasses the caches
	struct lanes lanes;
	_Alignas(16) struct step steps[];
};

// A record's tag has its size in bytes, and above that where its segment is.
enum { TAG_SIZE_BITS = 7, SEGMENTS_SIZE = 128 << 20 };
extern char *segments;

static inline const struct segment *segment_of(uint64_t tag)
{
	return (const struct segment *)(segments + (tag >> TAG_SIZE_BITS) * sizeof(struct step));
}

static inline const uint64_t *next_record(const uint64_t *record)
{
	return (const uint64_t *)((const char *)record + *record % (1 << TAG_SIZE_BITS));
}

// Describes the planned segment, and returns the tag for its records. That is 0 if it has nothing
// to simulate, or if there is no more room. The translator's lock must be held.
uint32_t segment_add(uint32_t block, const struct basic_block *decoded, int first,
		     const struct access_plan *plan);
