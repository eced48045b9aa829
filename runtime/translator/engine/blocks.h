// The blocks that have been translated. The translator's lock guards the tables; a block's address,
// size and length never change, and can be read without it.
#pragma once

#include "translator/engine/instruction.h"

// For `probe_before`: the early rounds of an unrolled loop have their probe where they leave it.
enum { PROBE_ON_EXIT = 0xff };

struct block {
	uint64_t address;
	uint32_t body;	     // in the cache
	uint32_t function;   // see edges.h; 0 until it is needed
	uint32_t first_edge; // of those that start here
	uint32_t first_pc_entry;
	uint32_t first_link;  // of those that lead here
	uint32_t next_nearby; // in a list of its page
	uint16_t size, translated_size;
	uint8_t length, last_kind;
	uint8_t probe_before;	     // the instruction that follows the code of the `block` hooks
	uint8_t earlier_rounds;	     // of an unrolled loop, which have run before this copy
	uint8_t later_rounds;	     // which follow it
	uint8_t inline_index, place; // see struct wire_block
	// Go's runtime switches stacks in it and then calls, and that has never returned.
	// Any thread may clear
	// this.
	_Atomic bool calls_scheduler;
	bool is_valid : 1, starts_function : 1, kills_flags : 1;
	bool follows_previous : 1; // the block before it falls through into it
	bool notes_stack : 1;	   // its call is inlined, and it sets thread->stack_at_call
};

extern struct block *blocks;

static inline uint64_t block_end(uint32_t id)
{
	return blocks[id].address + blocks[id].size;
}

static inline bool block_ends_in_call(uint32_t id)
{
	return blocks[id].last_kind == CALL || blocks[id].last_kind == INDIRECT_CALL;
}

// For `spilled`: both scratch registers of branches, or the one that will hold the flags.
enum { SCRATCH_REGISTERS = NO_REGISTER + 1, FLAGS_HOLDER };

// An entry of the PC map: where the translation of one instruction starts. There, all registers
// but the stolen ones are the program's.
struct pc_entry {
	uint16_t offset;  // from the block's body
	uint8_t size : 4; // of the original
	uint8_t lent : 4; // the stolen registers that the program has back, as arch_emit_lend()
			  // says
	uint8_t spilled;  // the register that is in a spill slot if it faults, or NO_REGISTER
};

// Further blocks go to this image, as after a fork.
void blocks_use_image(struct wire_image *next);

// Whether the table of blocks is all but full. What is left is for prefixes.
bool blocks_are_used_up(void);
// 0 if there is none.
uint32_t block_at(uint64_t address);
// Gives it an id, and tells sear. The caller translates it, and fills its PC map.
uint32_t block_add(const struct instruction *instructions, struct wire_block description);
struct pc_entry *block_pc_map(uint32_t id);
// For one that ends in a repeated instruction: the index of a block count that no block has.
uint32_t block_iterations_at(uint32_t id);
// The block that consists of the first instructions of another. It has no code, and
// gives a tool a name for the part that ran.
uint32_t block_prefix(uint32_t id, uint8_t length);

// Looks up an address of the cache in the PC map. Fails in added code and inside the translation of
// an instruction, unless that has faulted. `found` says what to restore.
bool blocks_locate(uint64_t address, bool has_faulted, struct interruption *position,
		   struct pc_entry *found);

void block_invalidate(uint32_t id);
void blocks_invalidate(uint64_t start, uint64_t end);
