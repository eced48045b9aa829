// The payload of HEAP, which holds the rows of ALOC in far fewer bytes. A release only points to
// its block, and an allocation mostly only confirms a guess. So a chunk can be read only after all
// earlier ones. docs/format.md has the layout.
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "recording/calls.h"
#include "recording/live_list.h"
#include "recording/reader.h"

#define TAG_PACKED_HEAP "HEAP"

enum heap_part { PART_TIMES, PART_CODES, PART_SITES, PART_BLOCKS, PART_ADDRESSES, HEAP_PARTS };
enum { SITE_FOLLOWERS = 8, PACKED_HEAP_MAX_ROWS = 1 << 19 };

// A reader must hold all listed blocks in memory. Those past this number get no slot, and their
// rows are spelled out.
enum { MAX_LISTED_BLOCKS = 1 << 24 };

// A stack that has allocated.
struct packed_site {
	uint64_t size;			    // of its last block
	uint32_t followers[SITE_FOLLOWERS]; // the sites that came next, the latest first
};

// What the writer and the reader both know of the rows so far.
struct heap_history {
	ARRAY(struct packed_site) sites; // in the order of first use, from 1
	struct live_list live;
	uint64_t time_ns, address;
	uint64_t released_index;
	uint32_t thread, site, new_stack;
};

// A zeroed one is ready.
struct heap_packer {
	struct heap_history history;
	ARRAY(uint32_t) site_of_stack;
	struct buffer parts[HEAP_PARTS];
	bool keeps_addresses;
	size_t row_count;
	size_t timed_rows; // those whose time is in its part
	uint64_t time_ns;  // of the others
};

struct packed_block {
	uint64_t time_ns, address, size;
	uint32_t thread, stack;
};

static inline bool heap_list_is_full(const struct heap_history *history)
{
	return history->live.count >= MAX_LISTED_BLOCKS;
}

// Returns the block's slot in `history.live`, which must not be full.
uint64_t heap_packer_allocate(struct heap_packer *packer, const struct packed_block *block);
void heap_packer_end_block(struct heap_packer *packer, uint64_t time_ns, uint64_t slot,
			   enum heap_event event);
// The allocation or the end of a block that has no slot.
void heap_packer_spell_out(struct heap_packer *packer, uint64_t time_ns,
			   const struct packed_block *block, enum heap_event event);
// Moves the rows so far into a payload.
void heap_packer_take(struct heap_packer *packer, struct buffer *payload);
void heap_packer_release(struct heap_packer *packer);

// Zero it first, and give it each payload in turn.
struct heap_unpacker {
	struct heap_history history;
	ARRAY(uint32_t) stack_of_site;
	ARRAY(struct packed_block) blocks; // by slot
	ARRAY(uint64_t) columns;
};

// False if the payload is malformed. Some of its rows may have been visited by then.
bool heap_unpack(struct heap_unpacker *unpacker, const struct recording *rec, struct cursor payload,
		 event_visitor *visit, void *context);
void heap_unpacker_release(struct heap_unpacker *unpacker);
