#include "translator/engine/tool.h"

struct active_tools tools;

static bool allows_inlining(const struct tool *tool)
{
	if (tool->allows_inlining)
		return tool->allows_inlining();
	return !tool->call && !tool->tail_call && !tool->ret && !tool->entry &&
	       !tool->dispatched_entry;
}

void tools_start(const struct tool *const *all)
{
	tools.allow_batching = tools.allow_inlining = true;
	for (size_t count = 0; *all; all++) {
		const struct tool *tool = *all;
		if (tool->start && !tool->start())
			continue;
		if (count == MAX_TOOLS)
			refuse("the translator has more than %lu tools", (uint64_t)MAX_TOOLS);
		tools.list[count++] = tool;
		tools.allow_batching &= !tool->block || tool->batches_blocks;
		tools.allow_inlining &= allows_inlining(tool);
		tools.watch_instructions |= tool->instruction || tool->memory_access;
		tools.watch_memory |= tool->memory_access != NULL;
	}
}

uint32_t tool_reserve(size_t size)
{
	static uint32_t next = WIRE_TOOLS_OFFSET;
	if (size > WIRE_THREAD_SIZE - next)
		refuse("the translator's tools want more memory than a thread has");
	uint32_t offset = next;
	next += (size + sizeof(uint64_t) - 1) & -sizeof(uint64_t);
	return offset;
}

void tools_end_thread(struct thread *thread)
{
	CALL_HOOKS(thread_end, thread);
}

uint64_t tools_count_instructions(struct thread *thread)
{
	for (const struct tool *const *tool = tools.list; *tool; tool++)
		if ((*tool)->count_instructions)
			return (*tool)->count_instructions(thread);
	refuse("no tool counts its instructions, as --hermetic needs");
}
