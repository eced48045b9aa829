// The direct ways from one block to the next. The translator's lock guards all of it.
//
// A link is a jump that leaves the cache until it is connected.
#pragma once

#include "translator/engine/cache.h"
#include "translator/engine/instruction.h"

struct link {
	uint64_t target;
	uint32_t site; // if not 0, it leaves the function of this block, by a call or a jump
	_Atomic uint32_t edge; // that it last took then. The dispatcher reads it without the lock
	uint32_t field, exit;
	uint32_t next; // of those that depend on the same block
};

extern struct link *links;

void links_start(void);
bool links_are_used_up(void);

// One without a site is connected at once if it can be.
uint32_t emit_link(struct code *code, enum condition condition, uint64_t target, uint32_t site);
// The same, but link_connect() must follow.
uint32_t emit_open_link(uint64_t target);
void link_connect(uint32_t link, uint32_t block);
// Leads the link to other code, until this block is invalidated. It may depend on several.
void link_connect_to_code(uint32_t link, uint32_t code, uint32_t block);
// Nothing leads to the block any more.
void links_disconnect(uint32_t block);
