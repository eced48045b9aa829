// A tool for the translator that tells the user what its hooks saw.
#include "translator/base/table.h"
#include "translator/engine/arch.h"
#include "translator/engine/shadow_stack.h"

enum { MAX_OPERANDS = 16 };

struct seen {
	uint64_t in_blocks, instructions, read, written, repeats, calls, tail_calls, returns;
	uint64_t entries, exits, emulations, interruptions;
	uint64_t last_addresses[MAX_OPERANDS + 1]; // by operand, from 1
};

static uint32_t base;
static struct table operands; // by the address of their instruction

#define ADD(at, field, amount) \
	arch_emit_add(at, &(struct addition){ base + offsetof(struct seen, field), amount }, 1)

static struct seen *seen_by(struct thread *thread)
{
	return thread_memory(thread, base);
}

static bool start(void)
{
	base = tool_reserve(sizeof(struct seen));
	return true;
}

// In thousandths, so that the amount needs more than a byte.
static void on_block(const struct probe *at)
{
	ADD(at, in_blocks, 1000 * blocks[at->block].length);
}

static void on_instruction(const struct probe *at)
{
	ADD(at, instructions, 1);
}

static void on_access(const struct probe *at, const struct memory_access *access)
{
	ADD(at, read, access->reads ? access->size : 0);
	ADD(at, written, access->writes ? access->size : 0);
	if (!table_get(&operands, at->instruction->address) && operands.count < MAX_OPERANDS)
		table_set(&operands, at->instruction->address, operands.count + 1);
	uint32_t index = table_get(&operands, at->instruction->address);
	if (access->has_address)
		arch_emit_save_address(at, access,
				       base + offsetof(struct seen, last_addresses) +
					       index * sizeof(uint64_t));
}

static void on_repeat(const struct probe *at)
{
	ADD(at, repeats, 1);
}

static void on_call(const struct probe *at)
{
	ADD(at, calls, 1);
}

static void on_tail_call(const struct probe *at)
{
	ADD(at, tail_calls, 1);
}

static void on_return(const struct probe *at)
{
	ADD(at, returns, 1);
}

static void on_entry(const struct probe *at, uint32_t call)
{
	ADD(at, entries, (call & WIRE_IS_CALL) != 0);
}

static void on_leaving(const struct probe *at, uint32_t call)
{
	ADD(at, exits, (call & WIRE_IS_CALL) != 0);
}

static void on_dispatched_entry(struct thread *thread)
{
	seen_by(thread)->entries += frame_edge(thread->top)->site != 0;
}

static void on_dispatched_exit(struct thread *thread)
{
	seen_by(thread)->exits += frame_edge(thread->top)->site != 0;
}

static void on_emulation(struct thread *thread, uint32_t block)
{
	seen_by(thread)->emulations += blocks[block].last_kind == SYSTEM_CALL;
}

static void on_interruption(struct thread *thread, const struct interruption *stop)
{
	struct seen *seen = seen_by(thread);
	seen->interruptions++;
	seen->instructions -= stop->passed_hooks;
	seen->in_blocks -= stop->passed_probe ? 1000 * blocks[stop->block].length : 0;
}

static void on_partial_block(struct thread *thread, const struct interruption *stop)
{
	seen_by(thread)->in_blocks += 1000 * stop->completed;
}

static void on_thread_end(struct thread *thread)
{
	const struct seen *seen = seen_by(thread);
	remark("seen: in_blocks=%lu instructions=%lu read=%lu written=%lu repeats=%lu calls=%lu tail_calls=%lu returns=%lu entries=%lu exits=%lu emulations=%lu interruptions=%lu",
	       seen->in_blocks / 1000, seen->instructions, seen->read, seen->written, seen->repeats,
	       seen->calls, seen->tail_calls, seen->returns, seen->entries, seen->exits,
	       seen->emulations, seen->interruptions);
	for (uint32_t i = 1; i <= operands.count; i++)
		remark("address: %lx", seen->last_addresses[i]);
}

const struct tool every_hook_tool = {
	.start = start,
	.block = on_block,
	.instruction = on_instruction,
	.memory_access = on_access,
	.repeat = on_repeat,
	.call = on_call,
	.tail_call = on_tail_call,
	.ret = on_return,
	.entry = on_entry,
	.exit = on_leaving,
	.dispatched_entry = on_dispatched_entry,
	.dispatched_exit = on_dispatched_exit,
	.emulation = on_emulation,
	.interruption = on_interruption,
	.partial_block = on_partial_block,
	.thread_end = on_thread_end,
};
