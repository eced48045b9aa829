#include "translator/engine/tool.h"

#include "translator/engine/arch.h"

struct active_tools tools;

static struct callback {
	tool_callback *function;
	uint32_t block, back;
} *callbacks;
static uint32_t callback_count;

static bool allows_inlining(const struct tool *tool)
{
	if (tool->allows_inlining)
		return tool->allows_inlining();
	return !tool->call && !tool->tail_call && !tool->ret && !tool->entry && !tool->exit;
}

void tools_start(const struct tool *const *all)
{
	tools.allow_batching = tools.allow_inlining = true;
	for (; *all; all++) {
		const struct tool *tool = *all;
		if (tool->start && !tool->start())
			continue;
		if (tools.count == MAX_TOOLS)
			refuse("the translator has more than %lu tools", (uint64_t)MAX_TOOLS);
		tools.list[tools.count++] = tool;
		tools.allow_batching &= !tool->block || tool->batches_blocks;
		tools.allow_inlining &= allows_inlining(tool);
		tools.watch_instructions |= tool->instruction || tool->memory_access;
		tools.watch_jumps |= tool->tail_call != NULL;
		tools.watch_overhead |= tool->overhead != NULL;
		tools.watch_memory |= tool->memory_access != NULL;
	}
}

uint32_t tool_reserve(size_t size)
{
	static uint32_t next = sizeof(struct wire_slot);
	if (size > WIRE_THREAD_SIZE - next)
		refuse("the translator's tools want more memory than a thread has");
	uint32_t offset = next;
	next += (size + sizeof(uint64_t) - 1) & -sizeof(uint64_t);
	return offset;
}

void tools_end_thread(struct thread *thread)
{
	CALL_HOOKS(thread_end, thread);
	thread->wire.final_counter = thread->now;
}

void tools_exit_frame(struct thread *thread)
{
	for (size_t i = tools.count; i--;)
		if (tools.list[i]->dispatched_exit)
			tools.list[i]->dispatched_exit(thread);
}

bool tools_watch_function(code_place entry)
{
	for (const struct tool *const *tool = tools.list; *tool; tool++)
		if ((*tool)->watches_function && (*tool)->watches_function(entry))
			return true;
	return false;
}

void tool_emit_callback(const struct probe *at, tool_callback *function)
{
	enum { MAX_CALLBACKS = 2 * WIRE_MAX_BLOCKS };
	if (!callbacks)
		callbacks = own_memory(MAX_CALLBACKS * sizeof(*callbacks));
	if (callback_count == MAX_CALLBACKS)
		refuse("the translator's tools are called from too many places");
	arch_emit_exit(at->code, EXIT_CALLBACK, callback_count);
	callbacks[callback_count++] =
		(struct callback){ function, at->block, code_offset(at->code) };
}

uint32_t tools_call_back(struct thread *thread, uint32_t number)
{
	callbacks[number].function(thread, callbacks[number].block);
	return callbacks[number].back;
}
