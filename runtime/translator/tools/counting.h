// What the tools of a count share. Outside of --region, they all pause.
#pragma once

#include "translator/engine/arch.h"

static inline bool run_counts(void)
{
	return !shared->tracing.is_on;
}

static inline bool is_counting(struct thread *thread)
{
	return !slot_of(thread)->paused_since;
}

// regions.c: what is emitted between these two runs only while the thread is counting.
uint8_t *emit_if_counting(const struct probe *at);
void emit_end_if_counting(const struct probe *at, uint8_t *skip);

// regions.c calls these when a thread pauses or goes on at this time, inside the frames up to
// `top`.
void call_graph_switch(struct thread *thread, const struct wire_frame *top, uint64_t time,
		       bool pauses);
void contexts_pause(struct thread *thread, uint64_t time);
void contexts_resume(struct thread *thread, const struct wire_frame *top, uint64_t pause);

// The same before it does, as the log that is simulated does not say what was counted.
void simulation_switch(struct thread *thread, const struct wire_frame *top, bool pauses);

// The marker that ends a region is no part of it, so it is counted once the region has ended.
static inline bool is_counted_late(uint32_t block)
{
	return blocks[block].last_kind == REGION_END;
}

// The block that stands for what ran of an interrupted one, which must be something.
static inline uint32_t completed_part(const struct interruption *stop)
{
	translator_lock();
	uint32_t prefix = block_prefix(stop->block, stop->completed);
	translator_unlock();
	return prefix;
}

static inline bool stopped_in_repeat(const struct interruption *stop)
{
	const struct block *block = &blocks[stop->block];
	return block->last_kind == REPEATED && stop->has_begun &&
	       stop->completed == block->length - 1;
}
