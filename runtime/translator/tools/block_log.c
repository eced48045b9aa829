// For --contexts instruction: notes each block that runs, and counts it in its calling context.
#include "translator/tools/context_tree.h"
#include "translator/tools/contexts.h"
#include "translator/tools/counting.h"

struct state {
	struct log log;
	uint64_t iterations;
};

static uint32_t state_offset;

static bool start(void)
{
	if (shared->contexts != WIRE_BY_INSTRUCTION)
		return false;
	state_offset = tool_reserve(sizeof(struct state));
	return true;
}

static struct wire_context *leaf_in(struct thread *thread, uint32_t context, uint32_t block)
{
	return context_at(thread, context_child(thread, context, WIRE_BLOCK_LEAF | block, 0));
}

static void count_run(struct thread *thread, uint32_t block, uint8_t length)
{
	struct wire_tree *tree = &slot_of(thread)->tree;
	struct wire_context *leaf = leaf_in(thread, contexts_find(thread, tree->accounted), block);
	leaf->calls++;
	leaf->self += length;
	tree->accounted += length;
}

static void take_entries(struct thread *thread, size_t count)
{
	struct state *state = thread_memory(thread, state_offset);
	for (size_t i = 0; i < count; i++)
		count_run(thread, state->log.entries[i], blocks[state->log.entries[i]].length);
	state->log.cursor = 0;
}

void block_log_drain(struct thread *thread)
{
	const struct state *state = thread_memory(thread, state_offset);
	take_entries(thread, state->log.cursor / sizeof(*state->log.entries));
}

static void drain_full_log(struct thread *thread, uint32_t block)
{
	(void)block;
	take_entries(thread, COUNT_OF(((struct log *)NULL)->entries));
}

static void log_block(const struct probe *at)
{
	if (is_counted_late(at->block))
		return;
	uint8_t *skip = emit_if_counting(at);
	arch_emit_log(at, state_offset + offsetof(struct state, log), at->block, drain_full_log);
	emit_end_if_counting(at, skip);
}

// Of the block that the thread is in, or has just been in.
static struct wire_context *latest_leaf(struct thread *thread, uint32_t block)
{
	block_log_drain(thread);
	context_make_room(thread);
	return leaf_in(thread, context_last_frame(thread)->context, block);
}

static void take_iterations(struct thread *thread, uint32_t block)
{
	struct state *state = thread_memory(thread, state_offset);
	if (is_counting(thread))
		latest_leaf(thread, block)->iterations += state->iterations;
	state->iterations = 0;
}

static void log_iterations(const struct probe *at)
{
	arch_emit_add_iterations(at, state_offset + offsetof(struct state, iterations));
	tool_emit_callback(at, take_iterations);
}

static void count_marker(struct thread *thread, uint32_t block)
{
	if (!is_counted_late(block) || !is_counting(thread))
		return;
	block_log_drain(thread);
	count_run(thread, block, 1);
}

static void take_back(struct thread *thread, const struct interruption *stop)
{
	if (!stop->passed_probe || is_counted_late(stop->block) || !is_counting(thread))
		return;
	struct wire_context *leaf = latest_leaf(thread, stop->block);
	// It has none if it was dropped just now.
	if (leaf->calls) {
		leaf->calls--;
		leaf->self -= blocks[stop->block].length;
	}
	slot_of(thread)->tree.accounted -= blocks[stop->block].length;
}

static void count_part(struct thread *thread, const struct interruption *stop)
{
	if (!is_counting(thread))
		return;
	block_log_drain(thread);
	if (stop->completed)
		count_run(thread, completed_part(stop), stop->completed);
	if (stopped_in_repeat(stop))
		latest_leaf(thread, stop->block)->iterations += arch_completed_iterations(thread);
}

const struct tool block_log_tool = {
	.start = start,
	.block = log_block,
	.repeat = log_iterations,
	.emulation = count_marker,
	.interruption = take_back,
	.partial_block = count_part,
};
