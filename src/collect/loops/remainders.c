#include "collect/loops/remainders.h"

#include "base/map.h"

static uint32_t frame_of(const struct executed_code *code, const struct executed *at)
{
	uint32_t frame = code->rec->location_frames.items[at->location];
	return code->rec->frames.items[frame].line ? frame : 0;
}

static bool has_work(const struct executed *at)
{
	return instruction_flops(&at->work) || at->work.touches_data;
}

// A copy of a body both computes and touches data, unlike the code that sets up a vector loop or
// sums its lanes.
static void join_run(const struct executed_code *code, const struct map *loop_of_frame,
		     struct executed *first, const struct executed *end)
{
	bool computes = false, touches_data = false;
	for (const struct executed *at = first; at < end; at++)
		if (!at->loop && map_get(loop_of_frame, frame_of(code, at))) {
			computes |= instruction_flops(&at->work) > 0;
			touches_data |= at->work.touches_data;
		}
	for (struct executed *at = first; computes && touches_data && at < end; at++)
		if (!at->loop && at->work.flow == FLOW_NEXT)
			at->loop = map_get(loop_of_frame, frame_of(code, at));
}

void remainders_join_loops(struct executed_code *code)
{
	AUTO(map_release) struct map loop_of_frame = { 0 };
	array_for_each (at, &code->instructions)
		if (at->loop && has_work(at) && frame_of(code, at))
			*map_slot(&loop_of_frame, frame_of(code, at)) = at->loop;
	struct executed *first = code->instructions.items + 1;
	const struct executed *end = code->instructions.items + code->instructions.count;
	for (struct executed *at = first; at < end; at++)
		if (at + 1 == end || at->work.flow != FLOW_NEXT || at[1].runs != at->runs) {
			join_run(code, &loop_of_frame, first, at + 1);
			first = at + 1;
		}
}
