#include "analysis/kinds/count_metric.h"

#include "base/map.h"
#include "base/text.h"

// Of one function or instruction, in one thread.
struct owner {
	uint64_t cost;
	uint32_t context; // a stack, if it has one
	bool has_several_contexts;
};

struct placing {
	const struct recording *rec;
	size_t column;
	bool by_function;
	struct map owner_ids;
	ARRAY(struct owner) owners;
	cost_sink *sink;
	void *context;
};

// Both streams begin with a thread and a stack.
static struct owner *owner_of(struct placing *placing, const struct event_batch *batch, size_t row)
{
	const struct recording *rec = placing->rec;
	uint32_t key = rec->stacks.items[batch->columns[INSN_STACK][row]].location;
	if (placing->by_function)
		key = rec->frames.items[outermost_frame(rec, key)].function;
	uint32_t *id =
		map_slot(&placing->owner_ids, map_pair(batch->columns[INSN_THREAD][row], key));
	if (!*id)
		*id = array_push(&placing->owners, (struct owner){ 0 }) + 1;
	return &placing->owners.items[*id - 1];
}

static void give(const struct placing *placing, const struct event_batch *batch, size_t row,
		 uint64_t cost)
{
	placing->sink(placing->context,
		      &(struct cost_event){ 0, batch->columns[INSN_THREAD][row],
					    batch->columns[INSN_STACK][row], cost });
}

static void add_costs(void *context, const struct event_batch *batch)
{
	struct placing *placing = context;
	for (size_t row = 0; row < batch->count; row++)
		if (batch->columns[placing->column][row])
			owner_of(placing, batch, row)->cost += batch->columns[placing->column][row];
}

static void add_contexts(void *context, const struct event_batch *batch)
{
	for (size_t row = 0; row < batch->count; row++) {
		if (!batch->columns[CONTEXT_SELF][row])
			continue;
		struct owner *owner = owner_of(context, batch, row);
		uint32_t stack = batch->columns[INSN_STACK][row];
		owner->has_several_contexts |= owner->context && owner->context != stack;
		owner->context = stack;
	}
}

static bool has_one_context(const struct owner *owner)
{
	return owner->context && !owner->has_several_contexts;
}

static void give_to_contexts(void *context, const struct event_batch *batch)
{
	for (size_t row = 0; row < batch->count; row++) {
		struct owner *owner = owner_of(context, batch, row);
		if (owner->cost && has_one_context(owner) &&
		    owner->context == batch->columns[INSN_STACK][row]) {
			give(context, batch, row, owner->cost);
			owner->cost = 0;
		}
	}
}

static void give_without_callers(void *context, const struct event_batch *batch)
{
	struct placing *placing = context;
	for (size_t row = 0; row < batch->count; row++)
		if (batch->columns[placing->column][row] &&
		    !has_one_context(owner_of(placing, batch, row)))
			give(placing, batch, row, batch->columns[placing->column][row]);
}

struct error *count_scan_metric(const struct recording_file *file, size_t metric, cost_sink *sink,
				void *context)
{
	const char *contexts = recording_fact(file->rec, FACT_CONTEXTS) ?: "instruction";
	struct placing placing = { file->rec, INSN_FIRST_METRIC + metric,
				   text_equal(contexts, "function"), .sink = sink,
				   .context = context };
	enum stream_id stream = placing.by_function ? STREAM_CONTEXTS : STREAM_INSTRUCTIONS;
	struct error *err = NULL;
	if (placing.by_function || text_equal(contexts, "instruction"))
		err = recording_file_scan(file, STREAM_INSTRUCTIONS, add_costs, &placing)
			      ?: recording_file_scan(file, stream, add_contexts, &placing)
			      ?: recording_file_scan(file, stream, give_to_contexts, &placing);
	if (!err)
		err = recording_file_scan(file, STREAM_INSTRUCTIONS, give_without_callers,
					  &placing);
	map_release(&placing.owner_ids);
	free(placing.owners.items);
	return err;
}
