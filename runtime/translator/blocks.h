// The blocks that have been translated. The translator's lock guards the tables; a block's address,
// size and length never change, and can be read without it.
#pragma once

#include "translator/decode.h"

enum { NOT_COUNTED_INSIDE = 0xff };

struct block {
	uint64_t address;
	uint32_t body, logged_entrance; // in the cache
	uint32_t first_mark;
	uint32_t first_link; // of those that lead here
	uint32_t next_on_page;
	uint16_t size, translated_size;
	uint8_t length, last_kind;
	uint8_t counted_before; // the instruction that follows its counter
	uint8_t earlier_rounds; // of an unrolled loop, which have run and are counted with this one
	uint8_t clock;
	uint8_t after_call; // see struct wire_block
	bool is_valid : 1, starts_function : 1, ignores_flags : 1;
	bool follows_previous : 1; // which runs into it without a jump
	bool notes_stack : 1;	   // it calls the copy of a leaf, and sets thread->stack_at_call
};

extern struct block *blocks;

// Which registers the translation of an instruction lends, if not a single one.
enum { LENDS_NOTHING = NO_REGISTER, LENDS_RCX_AND_RDX };

// Where the translation of one instruction starts. There, all registers are the program's.
struct mark {
	uint16_t offset; // from the block's body
	uint8_t size;	 // of the original
	uint8_t lent;
};

// Further blocks go to this image, as after a fork.
void blocks_use_image(uint32_t slot);

// Whether the table of blocks is all but full. What is left is for prefixes.
bool blocks_are_used_up(void);
// 0 if there is none.
uint32_t block_at(uint64_t address);
// Gives it an id, and tells sear. The caller translates it, and fills its marks.
uint32_t block_add(const struct instruction *instructions, struct wire_block description,
		   const char *name);
struct mark *block_marks(uint32_t id);
// The block that consists of the first instructions of another. It is only ever counted.
uint32_t block_prefix(uint32_t id, uint8_t length);

// What an address in the cache stands for. Fails between instructions, unless `has_faulted`.
bool blocks_locate(uint64_t address, bool has_faulted, struct host_position *position,
		   uint8_t *lent);

void block_invalidate(uint32_t id);
void blocks_invalidate(uint64_t start, uint64_t end);

// What one count of it stands for. The return from the copy of a leaf counts the call's block too.
static inline uint8_t block_weight(uint32_t id)
{
	const struct block *block = &blocks[id];
	bool counts_call = block->after_call && block->last_kind == RETURN;
	return block->length + (counts_call ? block[-block->after_call].length : 0);
}
