// The code cache: the memory that translated code lies in. The translator's lock guards all of it.
#pragma once

#include "translator/engine/thread.h"

struct code {
	uint8_t *at;
};

extern uint8_t *cache;
// Where the next code goes: what usually runs, and what is seldom reached.
extern struct code hot, cold;

// `is_far` leaves the room below 2 GB to the program.
void cache_create(bool is_far);
// Whether it is all but full.
bool cache_is_used_up(void);
// Call before writing one block.
void cache_check_room(void);

static inline bool cache_holds(uint64_t address)
{
	return address - (uint64_t)cache < CACHE_SIZE;
}

static inline uint32_t code_offset(const struct code *code)
{
	return code->at - cache;
}

// Why the code left the cache, and what the number beside that is.
enum exit_kind {
	EXIT_NONE,
	EXIT_LINK,	 // a link that is not connected
	EXIT_EDGE,	 // an edge whose code cannot make this call
	EXIT_MISS,	 // a table that lacks thread->target, at the index thread->detail
	EXIT_RETURN,	 // a block, or 0 from a pad. The return drops thread->detail more bytes
	EXIT_CALLBACK,	 // what tool_emit_callback() has numbered
	EXIT_CHANGED,	 // a block whose original bytes have changed
	EXIT_SPECIAL,	 // a block whose last instruction is left to the dispatcher
	EXIT_DIVERTED,	 // a block of an inlined call, whose return does not lead to its caller
	EXIT_GUARD,	 // a block that failed arch_emit_guard(), after thread->detail instructions
	EXIT_FIRST_CALL, // a block whose indirect call is yet to be made, and leads to
			 // thread->target
};
enum { EXIT_KIND_BITS = 4 };
