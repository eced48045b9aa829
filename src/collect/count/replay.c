#include "collect/count/replay.h"

#include "base/text.h"
#include "collect/count/fast_path.h"

void replay_init(struct replay *replay, struct run *run, const struct code_image *image)
{
	*replay = (struct replay){ 0 };
	thread_graph_init(&replay->graph, run, image);
	nonlocal_flow_init(&replay->flow);
	array_extend(&replay->details, 1);
}

void replay_release(struct replay *replay)
{
	thread_graph_release(&replay->graph);
	nonlocal_flow_release(&replay->flow);
	free(replay->details.items);
	map_release(&replay->detail_ids);
	intern_release(&replay->region_names);
	free(replay->regions.items);
}

static void pass_marker(struct replay *replay, const char *name, bool begins)
{
	struct thread_graph *graph = &replay->graph;
	uint32_t id = intern_text(&replay->region_names, name);
	array_extend(&replay->regions, (size_t)id + 1);
	struct marked_region *region = &replay->regions.items[id];
	bool is_outermost = begins ? !region->depth++ : region->depth && !--region->depth;
	if (!is_outermost)
		return;
	if (begins)
		region->began = graph->shadow.now;
	else
		region->instructions += graph->shadow.now - region->began;
	if (!graph->counts_all && text_equal(name, graph->run->options->region)) {
		graph->open_regions += begins ? 1 : -1;
		graph->entered_region = true;
	}
}

void replay_inherit(struct replay *replay, const struct replay *parent)
{
	thread_graph_inherit(&replay->graph, &parent->graph);
	for (size_t id = 0; id < parent->regions.count; id++)
		for (uint32_t level = 0; level < parent->regions.items[id].depth; level++)
			pass_marker(replay, intern_get(&parent->region_names, id).bytes, true);
	array_for_each (region, &replay->regions)
		region->is_inherited = true;
}

static struct block_detail *detail_of(struct replay *replay, uint32_t block)
{
	context_hash context =
		replay->graph.tells_sites_apart ? replay->graph.shadow.top->context : 0;
	uint32_t *id = map_slot(&replay->detail_ids, context_child(context, block));
	if (!*id)
		*id = array_push(&replay->details, (struct block_detail){ context, block });
	return &replay->details.items[*id];
}

static void count_block(struct replay *replay, uint32_t block, uint32_t length, int64_t times)
{
	struct thread_graph *graph = &replay->graph;
	if (!thread_graph_is_counting(graph))
		return;
	graph->shadow.now += length * times;
	if (graph->tells_sites_apart)
		detail_of(replay, block)->count += times;
	else
		graph->blocks[block].count += times;
}

static void take_notice(struct replay *replay, enum wire_notice notice, uint32_t block_id,
			uint32_t detail)
{
	struct thread_graph *graph = &replay->graph;
	switch (notice) {
	case WIRE_UNDO:
		count_block(replay, block_id, detail, -1);
		break;
	case WIRE_SIGNAL_RETURN:
		nonlocal_flow_signal_return(&replay->flow, graph, detail);
		break;
	case WIRE_REGION_BEGIN:
	case WIRE_REGION_END: {
		struct code_block block = code_image_block(graph->image, block_id);
		char name[WIRE_TEXT_SIZE] = "";
		if (block.length)
			memccpy(name, block.sizes + block.length, '\0', sizeof(name) - 1);
		pass_marker(replay, name, notice == WIRE_REGION_BEGIN);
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

void replay_catch_up(struct replay *replay, uint64_t counter)
{
	replay->graph.shadow.now += (counter - replay->counter) & WIRE_COUNTER_MASK;
	replay->counter = counter;
}

static void take_call(struct thread_graph *graph, uint32_t block, uint32_t subject, uint32_t stack)
{
	// If this call overwrites the last one's return address, that one is over.
	if (graph->shadow.top->stack == stack)
		thread_graph_return(graph);
	thread_graph_open(graph, thread_graph_target(graph, block, subject).edge,
			  thread_graph_has_calls(graph) ? stack : NEVER_RETURNS, FRAME_IS_CALL);
}

static void take_event(struct replay *replay, struct wire_event event)
{
	struct thread_graph *graph = &replay->graph;
	uint32_t block = wire_site_block(event.site);
	uint32_t subject = wire_event_subject(&event);
	enum wire_event_kind kind = wire_site_kind(event.site);
	if (wire_site_length(event.site))
		count_block(replay, block, wire_site_length(event.site), 1);
	if (kind != WIRE_BLOCK && kind != WIRE_REPEAT)
		replay_catch_up(replay, event.counter_and_subject);
	switch (kind) {
	case WIRE_RETURN:
		nonlocal_flow_return(&replay->flow, graph, event.stack);
		break;
	case WIRE_CALL:
		take_call(graph, block, subject, event.stack);
		break;
	case WIRE_JUMP:
		nonlocal_flow_jump(&replay->flow, graph, block, subject, event.stack);
		break;
	case WIRE_UNWIND:
		nonlocal_flow_unwind(&replay->flow, graph, block, subject, event.stack);
		break;
	case WIRE_BLOCK:
		break;
	case WIRE_REPEAT:
		if (thread_graph_is_counting(graph))
			detail_of(replay, block)->iterations +=
				event.counter_and_subject & WIRE_COUNTER_MASK;
		break;
	case WIRE_SIGNAL:
		nonlocal_flow_signal(graph, subject, event.stack);
		break;
	case WIRE_NOTICE:
		take_notice(replay, subject, block, event.stack);
		break;
	}
}

void replay_events(struct replay *replay, const struct wire_event *events, size_t count)
{
	const struct wire_event *end = events + count;
	bool is_plain = replay->graph.counts_all && !replay->graph.tells_sites_apart;
	for (const struct wire_event *event = events; event < end; event++) {
		thread_graph_make_room(&replay->graph);
		if (is_plain && (event = fast_path_take_events(&replay->graph, &replay->counter,
							       event, end)) == end)
			break;
		// A return to the start of a function is followed by a jump that has no site.
		if (event->site == wire_site(WIRE_JUMP, 0, 0))
			replay->flow.last_return = event > events ? event[-1] : replay->last_event;
		take_event(replay, *event);
	}
	replay->last_event = end[-1];
}

void replay_finish(struct replay *replay, uint64_t total)
{
	struct thread_graph *graph = &replay->graph;
	graph->shadow.now = MAX(graph->shadow.now, total);
	while (thread_graph_has_calls(graph))
		thread_graph_close(graph);
	array_for_each (region, &replay->regions)
		if (region->depth)
			region->instructions += graph->shadow.now - region->began;
}
