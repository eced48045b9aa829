// What the two tools that count blocks share: block_counts.c and block_log.c. Exactly one of them
// is in any run.
#pragma once

#include "translator/engine/arch.h"

// A block that ends in a call, a return or an instruction with an event of its own needs no probe:
// that event carries its length, and sear counts it.
static inline bool is_counted_by_event(uint32_t id)
{
	const struct block *block = &blocks[id];
	uint8_t last = block->last_kind;
	return !block->inline_index && (last == REPEATED || last == CALL || last >= INDIRECT_CALL);
}

// The instructions that one count of a block stands for. The part of an inlined call that returns
// also counts the block that made the call.
static inline uint8_t block_weight(uint32_t id)
{
	const struct block *block = &blocks[id];
	bool counts_call = block->inline_index && block->last_kind == RETURN;
	return block->length + (counts_call ? block[-block->inline_index].length : 0);
}

void counting_start(void);

// Hooks.
void counting_repeat(const struct probe *at);
void counting_emulation(struct thread *thread, uint32_t id);
void counting_interruption(struct thread *thread, const struct interruption *stop);
void counting_partial_block(struct thread *thread, const struct interruption *stop);
void counting_segment_end(struct thread *thread);
uint64_t counting_instructions(struct thread *thread);
