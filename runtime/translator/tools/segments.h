// What the simulation knows of a segment once it is translated: see wire/simulation.h. The entry
// into a call and the exit from it are logged as segments too, without instructions.
#pragma once

#include "translator/tools/cache_model.h"

// A fetch or an operand. Its address is `displacement` plus any word of the record, and may wrap.
struct step {
	uint64_t displacement;
	uint8_t word;  // or 0
	uint8_t span;  // its size less one
	uint8_t shift; // of the size of its cache's lines
	uint8_t writes;
	uint8_t instruction;
	uint8_t kind : 3; // an enum access_kind
	bool is_fetch : 1, bypasses_caches : 1;
	uint16_t offset; // of its instruction, from the block's start
};

struct segment {
	uint64_t address; // of the block, or of the callee that is entered; otherwise 0
	code_place place; // of the block
	uint64_t next;	  // what follows the block
	uint32_t id, block;
	uint32_t first_site; // each step has one, and then the branch
	uint32_t stub_of;    // as in struct wire_site
	uint32_t call, call_id;
	uint32_t piece; // that starts with it: see segment_replay.h
	uint16_t branch_offset, word_count;
	uint8_t step_count;
	uint8_t first;	       // instruction
	uint8_t ending;	       // an enum replay_ending
	uint8_t reads, writes; // of its steps that are one access each
	bool can_be_replayed;
	struct lanes lanes;
	struct step steps[];
};

// It has no instructions and no call. Its record ends a log, or stands for a block that there was
// no room for.
enum { LAST_SEGMENT = 1 };
// Both by id.
extern struct segment **segments;
extern uint64_t *segment_addresses;

static inline const struct segment *segment_of(const uint64_t *record)
{
	return segments[(uint32_t)*record >> TAG_ID_SHIFT];
}

// An exit has no address, and a byte that no address has.
static inline uint32_t segment_tag(uint32_t id, uint64_t address)
{
	enum { OF_EXIT = 1 << (TAG_ID_SHIFT - 1) };
	return id << TAG_ID_SHIFT | (address ? address % OF_EXIT : OF_EXIT);
}

static inline enum wire_site_kind step_kind(const struct step *step)
{
	return step->is_fetch ? WIRE_FETCH : step->writes ? WIRE_WRITE : WIRE_READ;
}

static inline bool segment_branches(const struct segment *segment)
{
	return segment->ending == ENDS_IN_CONDITIONAL || segment->ending == ENDS_IN_INDIRECT;
}

// As in struct replay.
static inline uint16_t segment_predictor(const struct segment *segment)
{
	return (segment->address + segment->branch_offset) %
	       (segment->ending == ENDS_IN_INDIRECT ? TARGET_COUNT : 1 << ADDRESS_BITS);
}

void segments_start(void);

// All that follows needs the translator's lock. These three start a segment, and return the tag for
// its records. That is 0 if there is no more room.
uint32_t segment_open(uint32_t block, const struct basic_block *decoded, int first);
uint32_t segment_add_entry(uint32_t call, uint64_t callee);
uint32_t segment_add_exit(uint32_t call);
// After segment_open(): adds the planned instructions from `first` on, and their words.
void segment_extend(const struct basic_block *decoded, int first, const struct access_plan *plan);
void segment_close(const struct basic_block *decoded);
// The block whose segments were added last is this edge's copy of a stub.
void segments_claim_stub(uint32_t edge);
// The index of a frame's `call` among those of struct wire_simulated, or 0 if there is no room.
uint32_t simulated_call_id(uint32_t call);

static inline uint32_t without_flags(uint32_t call)
{
	return wire_call_edge(call) | wire_call_nesting(call) << WIRE_NESTING_SHIFT;
}
