// The ways from one block to the next. The translator's lock guards all of it.
//
// A direct branch is a link, which leaves the cache until it is connected. An indirect one jumps
// through a table, by the low bits of its target, to a chain of entrances that each check for
// their own address.
#pragma once

#include "translator/cache.h"

enum entrance {
	FROM_RETURN,
	FROM_CALL,
	FROM_JUMP,
	TABLE_COUNT,
	DIRECT = TABLE_COUNT,
	DIRECT_LOGGED
};

struct link {
	uint64_t target;
	uint32_t site; // of the event that taking it is, or 0
	uint32_t field, exit;
	uint32_t next; // of those connected to the same block
};

extern struct link *links;

void links_create_tables(void);

// With a site, the caller has stored it in the thread.
void emit_link(struct code *code, enum condition condition, uint64_t target, uint32_t site);
void link_connect(uint32_t link, uint32_t block);

// To the target in rdx, with rcx and rdx spilled.
void emit_table_jump(struct code *code, enum entrance table);
// Where that ends if the target has no entrance.
uint32_t table_miss(enum entrance table);
bool table_leads_to(enum entrance table, uint32_t block);
// Writes the check that starts an entrance. The second function opens it, once it is complete.
uint32_t emit_table_check(enum entrance table, uint32_t block);
void table_open(enum entrance table, uint32_t check);

// Nothing leads to the block any more.
void links_disconnect(uint32_t block);
