// Times the regions that are marked with sear.h, and pauses the count outside of --region.
#include <sys/mman.h>

#include "translator/base/table.h"
#include "translator/engine/shadow_stack.h"
#include "translator/tools/counting.h"

static uint32_t depth_offset; // of how many calls and marks of --region are open
static char (*names)[WIRE_TEXT_SIZE];
static uint32_t name_count;
static struct table marks; // by block: its name's index, plus one
enum role { NO_ROLE, OF_REGION, OF_RESOLVER };
static struct table roles; // by the entries of functions
static uint32_t entry_count;

static bool start(void)
{
	depth_offset = tool_reserve(sizeof(uint32_t));
	return run_counts();
}

uint8_t *emit_if_counting(const struct probe *at)
{
	return shared->has_region ? arch_emit_if(at, depth_offset) : NULL;
}

void emit_end_if_counting(const struct probe *at, uint8_t *skip)
{
	if (skip)
		arch_emit_end_if(at, skip);
}

static void open_region(struct thread *thread, const struct wire_frame *top)
{
	struct wire_slot *slot = slot_of(thread);
	if ((*(uint32_t *)thread_memory(thread, depth_offset))++)
		return;
	simulation_switch(thread, top, false);
	uint64_t pause = thread->now - slot->paused_since;
	slot->paused_time += pause;
	slot->paused_since = 0;
	slot->entered_region = true;
	call_graph_switch(thread, top, thread->now, false);
	contexts_resume(thread, top, pause);
}

static void close_region(struct thread *thread, const struct wire_frame *top, uint64_t time)
{
	if (--*(uint32_t *)thread_memory(thread, depth_offset))
		return;
	simulation_switch(thread, top, true);
	contexts_pause(thread, time);
	call_graph_switch(thread, top, time, true);
	slot_of(thread)->paused_since = time;
}

// Only sear can read names.
static bool is_region(code_place entry)
{
	enum { PATIENCE_SECONDS = 600 };
	if (!shared->has_region || !place_module(entry))
		return false;
	shared_wait_for_module(place_module(entry), PATIENCE_SECONDS);
	for (; entry_count < MIN(shared->region_entry_count, WIRE_MAX_REGION_ENTRIES);
	     entry_count++)
		table_set(&roles, shared->region_entries[entry_count].place,
			  shared->region_entries[entry_count].is_resolver ? OF_RESOLVER
									  : OF_REGION);
	return table_get(&roles, entry);
}

static enum role role_of_top(struct thread *thread)
{
	const struct edge *edge = frame_edge(thread->top);
	if (!shared->has_region || !edge->is_watched)
		return NO_ROLE;
	translator_lock();
	enum role role = table_get(&roles, function_entry(edge->function));
	translator_unlock();
	return role;
}

static void enter(struct thread *thread)
{
	if (role_of_top(thread) == OF_REGION)
		open_region(thread, thread->top - 1);
}

// The loader calls a resolver before anything can call its choice.
static void add_resolved(uint64_t address)
{
	translator_lock();
	const struct vm_area *area = vm_area_at(address);
	if (area)
		table_set(&roles, code_place_of(area, address), OF_REGION);
	translator_unlock();
}

static void leave(struct thread *thread)
{
	enum role role = role_of_top(thread);
	if (role == OF_REGION)
		close_region(thread, thread->top - 1, thread->now);
	else if (role == OF_RESOLVER)
		add_resolved(thread->registers[RESULT_REGISTER]);
}

static void read_name(const struct instruction *marker, char name[WIRE_TEXT_SIZE])
{
	const char *text = (const char *)arch_region_name(marker);
	size_t readable = vm_areas_accessible_size((uint64_t)text, WIRE_TEXT_SIZE - 1, PROT_READ);
	size_t length = 0;
	for (; length < readable && text[length]; length++)
		name[length] = text[length];
	name[length] = '\0';
}

static void note_mark(uint32_t block, const struct basic_block *decoded)
{
	if (blocks[block].last_kind != REGION_BEGIN && blocks[block].last_kind != REGION_END)
		return;
	if (!names)
		names = own_memory((WIRE_MAX_REGIONS + 1) * sizeof(*names));
	read_name(last_instruction(decoded), names[name_count]);
	uint32_t index = 0;
	while (!text_equal(names[index], names[name_count]))
		index++;
	if (index == WIRE_MAX_REGIONS) {
		report_gap("%s marks more than %lu regions", program_path, (uint64_t)index);
		return;
	}
	name_count += index == name_count;
	table_set(&marks, block, index + 1);
}

static void pass_mark(struct thread *thread, uint32_t index, bool begins, uint64_t time)
{
	struct wire_slot *slot = slot_of(thread);
	struct wire_region *region = &slot->regions[index];
	if (!region->name[0])
		text_format(region->name, sizeof(region->name), "%s", names[index]);
	slot->region_count = MAX(slot->region_count, index + 1);
	if (begins ? region->depth++ : !region->depth || --region->depth)
		return;
	uint64_t counted = (slot->paused_since ?: time) - slot->paused_time - WIRE_START_TIME;
	if (begins)
		region->began = counted;
	else
		region->instructions += counted - region->began;
	if (!shared->has_region || !text_equal(names[index], shared->region))
		return;
	if (begins)
		open_region(thread, thread->top);
	else
		close_region(thread, thread->top, time);
}

// Neither marker of a region is part of it.
static void pass_marker(struct thread *thread, uint32_t block)
{
	bool begins = blocks[block].last_kind == REGION_BEGIN;
	if (!begins && blocks[block].last_kind != REGION_END)
		return;
	translator_lock();
	uint32_t mark = table_get(&marks, block);
	translator_unlock();
	if (mark)
		pass_mark(thread, mark - 1, begins, thread->now - !begins);
}

static void start_thread(struct thread *thread, struct thread *maker, bool is_forked)
{
	slot_of(thread)->paused_since = shared->has_region ? thread->now : 0;
	for (uint32_t index = 0; is_forked && index < slot_of(maker)->region_count; index++) {
		uint32_t depth = slot_of(maker)->regions[index].depth;
		slot_of(thread)->regions[index].is_inherited = depth;
		while (depth--)
			pass_mark(thread, index, true, thread->now);
	}
}

const struct tool regions_tool = {
	.start = start,
	.new_block = note_mark,
	.dispatched_entry = enter,
	.dispatched_exit = leave,
	.watches_function = is_region,
	.emulation = pass_marker,
	.thread_start = start_thread,
};
