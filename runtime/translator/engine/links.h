// The ways from one block to the next. The translator's lock guards all of it.
//
// A direct branch is a link, which leaves the cache until it is connected. An indirect one jumps
// through a table, by the low bits of its target, to a chain of entry stubs that each check for
// their own address.
#pragma once

#include "translator/engine/cache.h"
#include "translator/engine/instruction.h"

// How a block is reached. Each of the first three has a lookup table.
enum entry_kind {
	FROM_RETURN,
	FROM_CALL,
	FROM_JUMP,
	TABLE_COUNT,
	DIRECT = TABLE_COUNT, // from within its function, without an entry stub
	DIRECT_ENTRY	      // by a direct call, or a jump from another function
};

struct link {
	uint64_t target;
	bool is_entry; // it leads into a function, and so to the block's entry stub
	uint32_t field, exit;
	uint32_t next; // of those connected to the same block
};

extern struct link *links;

void links_create_tables(void);

void emit_link(struct code *code, enum condition condition, uint64_t target, bool is_entry);
void link_connect(uint32_t link, uint32_t block);

// The indirect branch lookup, for a target that has been loaded.
void emit_table_jump(enum entry_kind table);
// The same for a return, with the scratch registers spilled.
void emit_return(const struct instruction *instruction);
bool table_leads_to(enum entry_kind table, uint32_t block);
// Writes the check that starts an entry stub. The second function opens it, once it is complete.
uint32_t emit_table_check(enum entry_kind table, uint32_t block);
void table_open(enum entry_kind table, uint32_t check);

// Nothing leads to the block any more.
void links_disconnect(uint32_t block);
