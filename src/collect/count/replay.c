#include "collect/count/replay.h"

#include "base/text.h"

void replay_init(struct replay *replay, struct run *run, const struct code_image *image)
{
	*replay = (struct replay){ 0 };
	call_graph_init(&replay->graph, run, image);
	array_extend(&replay->details, 1);
}

void replay_release(struct replay *replay)
{
	call_graph_release(&replay->graph);
	odd_flow_release(&replay->flow);
	free(replay->details.items);
	map_release(&replay->detail_ids);
	intern_release(&replay->mark_names);
	free(replay->marks.items);
}

static void pass_mark(struct replay *replay, const char *name, bool begins)
{
	struct call_graph *graph = &replay->graph;
	uint32_t id = intern_text(&replay->mark_names, name);
	array_extend(&replay->marks, (size_t)id + 1);
	struct marked_region *mark = &replay->marks.items[id];
	bool is_outermost = begins ? !mark->depth++ : mark->depth && !--mark->depth;
	if (!is_outermost)
		return;
	if (begins)
		mark->began = graph->now;
	else
		mark->instructions += graph->now - mark->began;
	if (!graph->counts_all && text_equal(name, graph->run->options->region)) {
		graph->open_regions += begins ? 1 : -1;
		graph->entered_region = true;
	}
}

void replay_inherit(struct replay *replay, const struct replay *parent)
{
	call_graph_inherit(&replay->graph, &parent->graph);
	for (size_t id = 0; id < parent->marks.count; id++)
		for (uint32_t level = 0; level < parent->marks.items[id].depth; level++)
			pass_mark(replay, intern_get(&parent->mark_names, id).bytes, true);
}

static struct block_detail *detail_of(struct replay *replay, uint32_t block)
{
	context_hash context = replay->graph.tells_sites_apart ? replay->graph.top->context : 0;
	uint32_t *id = map_slot(&replay->detail_ids, context_child(context, block));
	if (!*id)
		*id = array_push(&replay->details, (struct block_detail){ context, block });
	return &replay->details.items[*id];
}

static void count_with_care(struct replay *replay, uint32_t block, uint32_t length, int64_t times)
{
	struct call_graph *graph = &replay->graph;
	if (!call_graph_is_counting(graph))
		return;
	graph->now += length * times;
	if (graph->tells_sites_apart)
		detail_of(replay, block)->count += times;
	else
		graph->blocks[block].count += times;
}

static void take_notice(struct replay *replay, enum wire_notice notice, uint32_t block_id,
			uint32_t detail)
{
	struct call_graph *graph = &replay->graph;
	switch (notice) {
	case WIRE_UNDO:
		count_with_care(replay, block_id, detail, -1);
		break;
	case WIRE_SIGNAL_RETURN:
		odd_flow_signal_return(&replay->flow, graph, detail);
		break;
	case WIRE_MARK_BEGIN:
	case WIRE_MARK_END: {
		struct code_block block = code_image_block(graph->image, block_id);
		char name[WIRE_TEXT_SIZE] = "";
		if (block.length)
			memccpy(name, block.sizes + block.length, '\0', sizeof(name) - 1);
		pass_mark(replay, name, notice == WIRE_MARK_BEGIN);
		break;
	}
	case WIRE_MODULE:
		run_open_module(graph->run, detail);
		break;
	case WIRE_NEW_THREAD:
	case WIRE_NEW_PROCESS:
		replay->on_child(replay, detail % WIRE_MAX_THREADS, notice == WIRE_NEW_PROCESS);
		break;
	}
}

void replay_catch_up(struct replay *replay, uint64_t clock)
{
	uint64_t elapsed = (clock - replay->clock) & WIRE_CLOCK_MASK;
	replay->clock += elapsed;
	replay->graph.now += elapsed;
}

__attribute__((noinline)) static void take_other_event(struct replay *replay,
						       struct wire_event event)
{
	struct call_graph *graph = &replay->graph;
	uint32_t block = wire_site_block(event.site);
	uint32_t subject = wire_event_subject(&event);
	enum wire_event_kind kind = wire_site_kind(event.site);
	if (kind == WIRE_JUMP)
		odd_flow_jump(&replay->flow, graph, block, subject, event.stack);
	else if (kind == WIRE_UNWIND)
		odd_flow_unwind(&replay->flow, graph, block, subject, event.stack);
	else if (kind == WIRE_REPEAT && call_graph_is_counting(graph))
		detail_of(replay, block)->iterations += event.clock_and_subject & WIRE_CLOCK_MASK;
	else if (kind == WIRE_SIGNAL)
		odd_flow_signal(graph, subject, event.stack);
	else if (kind == WIRE_NOTICE)
		take_notice(replay, subject, block, event.stack);
}

__attribute__((always_inline)) static inline void
take_event(struct replay *replay, struct wire_event event, bool needs_care)
{
	struct call_graph *graph = &replay->graph;
	enum wire_event_kind kind = wire_site_kind(event.site);
	uint32_t block = wire_site_block(event.site);
	uint32_t length = wire_site_length(event.site);
	if (needs_care && length) {
		count_with_care(replay, block, length, 1);
	} else {
		graph->blocks[block].count += length != 0;
		graph->now += length;
	}
	if (kind != WIRE_BLOCK && kind != WIRE_REPEAT)
		replay_catch_up(replay, event.clock_and_subject);
	if (kind == WIRE_RETURN) {
		replay->flow.last_return_block = block;
		replay->flow.last_return_was_unmatched = false;
		if (__builtin_expect(graph->top->stack == event.stack && graph->top > graph->frames,
				     true))
			close_with_tail_callers(graph);
		else
			odd_flow_return(&replay->flow, graph, event.stack);
	} else if (kind == WIRE_CALL) {
		// If this call overwrites the last one's return address, that one is over.
		if (__builtin_expect(graph->top->stack == event.stack && graph->top > graph->frames,
				     false))
			close_with_tail_callers(graph);
		uint32_t stack = graph->top == graph->frames ? NEVER_RETURNS : event.stack;
		call_graph_open(graph,
				call_graph_target(graph, block, wire_event_subject(&event)).edge,
				stack, FRAME_IS_CALL);
	} else if (kind != WIRE_BLOCK) {
		take_other_event(replay, event);
	}
}

void replay_events(struct replay *replay, const struct wire_event *events, size_t count)
{
	enum { LOOKAHEAD = 32 };
	if (!replay->graph.counts_all || replay->graph.tells_sites_apart) {
		for (size_t i = 0; i < count; i++)
			take_event(replay, events[i], true);
		return;
	}
	for (size_t i = 0; i < count; i++) {
		__builtin_prefetch(&events[i + LOOKAHEAD]);
		take_event(replay, events[i], false);
	}
}

void replay_finish(struct replay *replay, uint64_t total)
{
	struct call_graph *graph = &replay->graph;
	graph->now = MAX(graph->now, total);
	while (graph->top > graph->frames)
		call_graph_close(graph);
	array_for_each (mark, &replay->marks)
		if (mark->depth)
			mark->instructions += graph->now - mark->began;
}
