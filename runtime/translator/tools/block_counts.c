// Counts how often each block runs, and keeps the thread's instruction counter.
#include "translator/tools/counting.h"

// By block: the part of the instruction counter that it adds to.
static uint8_t *parts;

static bool start(void)
{
	if (shared->logs_every_block)
		return false;
	parts = own_memory(WIRE_MAX_BLOCKS * sizeof(*parts));
	counting_start();
	return true;
}

// A block that may run next and is there already, or 0.
static uint32_t known_successor(const struct block *block, const struct instruction *last)
{
	const struct block *call = block - block->inline_index;
	if (last->shape.kind == RETURN)
		return block->inline_index ? block_at(call->address + call->size) : 0;
	bool jumps = last->shape.kind == JUMP || last->shape.kind == CONDITIONAL_JUMP;
	uint32_t target = jumps ? block_at(arch_branch_target(last)) : 0;
	return target ? target : block_at(instruction_end(last));
}

// Blocks that run one after the other would wait for each other if they added to the same part.
static void choose_part(uint32_t id, const struct basic_block *decoded)
{
	uint8_t part = (parts[id - 1] + 1) % WIRE_COUNTER_PARTS;
	uint32_t successor = known_successor(&blocks[id], last_instruction(decoded));
	parts[id] = successor && parts[successor] == part ? (part + 1) % WIRE_COUNTER_PARTS : part;
}

static void count_block(const struct probe *at)
{
	if (is_counted_by_event(at->block))
		return;
	struct addition additions[] = {
		{ WIRE_BLOCK_COUNTS_OFFSET + at->block * sizeof(uint64_t), at->runs },
		{ IN_THREAD(wire.counter_parts) + parts[at->block] * sizeof(uint64_t),
		  at->runs * block_weight(at->block) },
	};
	arch_emit_add(at, additions, COUNT_OF(additions));
}

const struct tool block_counts_tool = {
	.start = start,
	.new_block = choose_part,
	.block = count_block,
	.batches_blocks = true,
	.repeat = counting_repeat,
	.emulation = counting_emulation,
	.interruption = counting_interruption,
	.partial_block = counting_partial_block,
	.segment_end = counting_segment_end,
	.count_instructions = counting_instructions,
};
