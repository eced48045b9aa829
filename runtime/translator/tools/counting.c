#include "translator/tools/counting.h"

#include "translator/engine/ring.h"

// The instructions that a thread has counted by events. Only the hermetic clock needs them.
struct event_sum {
	uint64_t events, instructions;
};

static uint32_t sum_offset;

void counting_start(void)
{
	sum_offset = tool_reserve(sizeof(struct event_sum));
}

void counting_repeat(const struct probe *at)
{
	arch_emit_repeat_event(at, wire_site(WIRE_REPEAT, at->block, blocks[at->block].length));
}

static void count_by_event(struct thread *thread, uint32_t id, uint8_t length)
{
	ring_add_now(thread, wire_site(WIRE_BLOCK, id, length), 0);
}

// Neither marker of a region is part of it.
void counting_emulation(struct thread *thread, uint32_t id)
{
	if (blocks[id].last_kind == REGION_END)
		ring_notice(thread, WIRE_REGION_END, id, 0);
	count_by_event(thread, id, blocks[id].length);
	if (blocks[id].last_kind == REGION_BEGIN)
		ring_notice(thread, WIRE_REGION_BEGIN, id, 0);
}

// Takes back the count of the block that was cut short, but keeps the earlier rounds of its loop.
void counting_interruption(struct thread *thread, const struct interruption *stop)
{
	const struct block *block = &blocks[stop->block];
	if (is_counted_by_event(stop->block) ? stop->was_emulating : stop->passed_probe)
		ring_notice(thread, WIRE_UNDO, stop->block, block_weight(stop->block));
	else
		for (int i = 0; i < block->earlier_rounds; i++)
			count_by_event(thread, stop->block, block->length);
}

void counting_partial_block(struct thread *thread, const struct interruption *stop)
{
	const struct block *block = &blocks[stop->block];
	if (stop->completed) {
		translator_lock();
		uint32_t prefix = block_prefix(stop->block, stop->completed);
		translator_unlock();
		count_by_event(thread, prefix, stop->completed);
	}
	if (block->last_kind == REPEATED && stop->has_begun && stop->completed == block->length - 1)
		ring_add(thread, wire_site(WIRE_REPEAT, stop->block, 0),
			 arch_completed_iterations(thread), 0, 0);
}

uint64_t counting_instructions(struct thread *thread)
{
	struct event_sum *sum = thread_memory(thread, sum_offset);
	const struct wire_event *ring = wire_ring(&thread->wire);
	for (uint64_t end = wire_events_written(&thread->wire); sum->events < end;) {
		const struct wire_event *event = &ring[sum->events++ % WIRE_RING_EVENTS];
		sum->instructions += wire_site_length(event->site);
		if (wire_site_kind(event->site) == WIRE_NOTICE &&
		    wire_event_subject(event) == WIRE_UNDO)
			sum->instructions -= event->stack;
	}
	return sum->instructions + wire_instruction_counter(&thread->wire);
}

void counting_segment_end(struct thread *thread)
{
	if (shared->hermetic)
		counting_instructions(thread);
}
