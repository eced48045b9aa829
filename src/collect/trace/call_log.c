#include "collect/trace/call_log.h"

enum { MAX_CONTEXTS = 1 << 20, FIRST_ROOM = 256, MAX_VARINT = 10, ROWS_FOR_EACH_RECENT = 8 };

void call_log_start(struct call_log *log, struct call_tree *tree, uint32_t thread)
{
	*log = (struct call_log){ tree, thread };
	for (uint32_t root = 0; root < STACK_END_COUNT; root++)
		array_push(&log->contexts, (struct call_context){ root });
}

static uint32_t add_context(struct call_log *log, uint32_t parent, uint32_t function)
{
	struct call_tree *tree = log->tree;
	uint64_t key = map_pair(log->contexts.items[parent].stack, function);
	if (tree->children.count >= MAX_CONTEXTS && parent != STACK_CUT_TOO_MANY &&
	    !map_get(&tree->children, key))
		return map_get(&log->children, map_pair(STACK_CUT_TOO_MANY, function))
			       ?: add_context(log, STACK_CUT_TOO_MANY, function);
	uint32_t *stack = map_slot(&tree->children, key);
	if (!*stack)
		*stack = array_push(&tree->rec->stacks,
				    (struct stack_node){ log->contexts.items[parent].stack,
							 tree->locate(tree->context, function) });
	return *map_slot(&log->children, map_pair(parent, function)) =
		       array_push(&log->contexts, (struct call_context){ *stack });
}

static void begin_column(struct buffer *payload, enum call_column column)
{
	const struct stream_column *description = &streams[STREAM_CALLS].columns[column];
	buffer_add(payload, description->name, strlen(description->name) + 1);
	buffer_add_varint(payload, description->encoding);
}

static void write_steps(struct call_log *log)
{
	if (!log->rows)
		return;
	struct buffer *payload = &log->tree->payload;
	payload->count = 0;
	buffer_add_varint(payload, log->rows);
	buffer_add_varint(payload, CALL_STEP + 1);
	begin_column(payload, CALL_TIME);
	buffer_add(payload, log->times.items, log->times.count);
	begin_column(payload, CALL_THREAD);
	buffer_add_varint(payload, (uint64_t)log->thread << 1);
	buffer_repeat(payload, 0, log->rows - 1);
	begin_column(payload, CALL_STEP);
	buffer_add(payload, log->steps.items, log->steps.count);
	writer_add_payload(log->tree->writer, STREAM_CALLS, payload);
	log->rows = log->times.count = log->steps.count = log->encoded_ns = 0;
}

static void make_room(struct call_log *log)
{
	if (log->room == CHUNK_MAX_ROWS) {
		write_steps(log);
		return;
	}
	log->room = log->room ? log->room * 2 : FIRST_ROOM;
	array_reserve(&log->times, log->room * MAX_VARINT);
	array_reserve(&log->steps, log->room * MAX_VARINT / 2);
	// The cache grows with the thread's calls, since there may be many short threads.
	free(log->recent);
	log->recent = must_zalloc(log->room / ROWS_FOR_EACH_RECENT, sizeof(*log->recent));
	log->recent_mask = log->room / ROWS_FOR_EACH_RECENT - 1;
}

void call_log_step(struct call_log *log, uint64_t time_ns, uint32_t step, uint32_t next_context)
{
	if (log->rows == log->room)
		make_room(log);
	log->rows++;
	log->contexts.items[log->context].self_ns += time_ns - log->time_ns;
	log->context = next_context;
	buffer_add_varint(&log->times, (time_ns - log->encoded_ns) << 1);
	buffer_add_varint(&log->steps, step);
	log->time_ns = log->encoded_ns = time_ns;
}

uint32_t call_log_enter(struct call_log *log, uint64_t time_ns, uint32_t parent, uint32_t function,
			bool is_resumed)
{
	uint32_t context = map_get(&log->children, map_pair(parent, function))
				   ?: add_context(log, parent, function);
	if (is_resumed)
		call_log_step(log, time_ns, STEP_RESUME, log->context);
	log->contexts.items[context].calls += !is_resumed;
	call_log_step(log, time_ns, log->contexts.items[context].stack, context);
	return context;
}

void call_log_flush(struct call_log *log)
{
	if (log->time_ns == log->flushed_ns && !log->rows)
		return;
	log->flushed_ns = log->time_ns;
	write_steps(log);
	for (size_t i = STACK_END_COUNT; i < log->contexts.count; i++) {
		struct call_context *context = &log->contexts.items[i];
		if (context->is_written && !context->calls && !context->self_ns)
			continue;
		context->is_written = true;
		writer_add_event(log->tree->writer, STREAM_CONTEXTS,
				 (uint64_t[]){ log->thread, context->stack, context->calls,
					       context->self_ns });
		log->tree->calls += context->calls;
		context->calls = context->self_ns = 0;
	}
}

void call_log_release(struct call_log *log)
{
	free(log->contexts.items);
	free(log->recent);
	free(log->times.items);
	free(log->steps.items);
	map_release(&log->children);
}

void call_tree_release(struct call_tree *tree)
{
	map_release(&tree->children);
	free(tree->payload.items);
}
