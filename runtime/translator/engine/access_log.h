// For a tool that needs the address of every memory access, and cannot afford a callback for each.
//
// Most addresses in a block are a constant away from what some register held a few instructions
// earlier. So one record in a log, with a few registers, gives the addresses of a whole segment of
// the block. The architecture implements this.
#pragma once

#include "translator/engine/tool.h"

enum access_kind {
	PLAIN_ACCESS,
	THREAD_ACCESS, // its address counts from arch_thread_pointer()
	// An instruction with one of these is a segment of its own.
	REPEATED_ACCESS, // the address is that of the first iteration
	MASKED_ACCESS,
	GATHERED_ACCESS, // or scattered
	SCALABLE_ACCESS, // by SVE or RVV, whose number of lanes is in the record
	BULK_ACCESS,	 // the read of a copy, or the write of a copy or a fill
	UNSEEN_ACCESS,	 // of an instruction that is not decoded
};

enum { LENGTH_WORD = 1 }; // of the record of a bulk access

struct planned_access {
	int64_t displacement;
	uint16_t size;
	uint8_t instruction;
	uint8_t word; // of the record, that the displacement is added to; 0 for none
	uint8_t kind;
	bool writes;
	bool bypasses_caches;
};

// Of a scalable access. A lane lies at the address plus its index, or else its number times the
// stride or its size.
enum { LANE_COUNT_WORD = 2 };
struct scalable_record {
	uint8_t lane_size;
	// Where the record has these, or 0. The first replaces `lane_size`.
	uint8_t size_word, stride_word, mask_word, index_word;
	uint8_t mask_shift : 2;			  // a lane's bit is at its number, shifted by this
	uint8_t index_width : 2, index_shift : 2; // an index has `1 << index_width` bytes
	bool has_narrow_indices : 1, has_signed_indices : 1; // only their low 32 bits count
	bool counts_vectors : 1; // the displacement is in units of all lanes
};

// Of a masked or gathered access. The record has a bit for each lane that is on, and the indices.
enum { MASK_WORD = 2, FIRST_INDEX_WORD = 3 };
struct lanes {
	uint8_t count, size;
	uint8_t index_size, scale;
	bool are_one_access : 1; // as opposed to one for each lane
	bool are_packed : 1;	 // those that are on lie side by side in memory
	struct scalable_record scalable;
};

// Only a scalable access has a longer record: up to nine vectors of 4096 bits.
enum { MAX_LOGGED_VALUES = 8, MAX_RECORD_WORDS = 12, MAX_SCALABLE_WORDS = 5 + 9 * 64 };

struct access_plan {
	int end; // the first instruction after the segment
	int access_count, word_count;
	// In their order. Within an instruction, reads come first.
	struct planned_access accesses[2 * WIRE_MAX_BLOCK_LENGTH];
	struct lanes lanes;
	// Only the architecture reads these.
	int value_count;
	struct address_form values[MAX_LOGGED_VALUES];
	uint32_t mask;
	uint8_t index_vector;
};

// A log's cursor points to where its next record goes. The log is full once the cursor has this
// bit, and must have room for one more block then.
enum { ACCESS_LOG_FULL = 1 << 15 };

// In the `instruction` hook of instruction `first`: plans the segment from there on.
void arch_plan_accesses(const struct basic_block *decoded, int first, struct access_plan *plan);
// In the same hook: appends a record, by the cursor at `offset`. The low half of its first word is
// `tag`, which is below 2^31. If `when_full` is given and the log is full, it calls that first.
// With a `tag` of 0 the first word is left out, so that the rest continues the record before.
// In `entry` and `exit` it takes a plan of one word and no values.
void arch_emit_access_record(const struct probe *at, uint32_t offset, uint32_t tag,
			     const struct access_plan *plan, tool_callback *when_full);

uint64_t arch_thread_pointer(void);
bool arch_repeats_backwards(const struct thread *thread);
