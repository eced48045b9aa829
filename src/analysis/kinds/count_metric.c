#include "analysis/kinds/count_metric.h"

#include "base/map.h"
#include "base/text.h"

// Of one function or instruction, in one thread.
struct share {
	uint64_t cost;
	uint64_t instructions, shared_out; // in its contexts: in all, and so far
};

struct sharing {
	const struct recording *rec;
	size_t column;
	bool by_function;
	struct map share_ids;
	ARRAY(struct share) shares;
	cost_sink *sink;
	void *context;
};

// Both streams begin with a thread and a stack.
static struct share *share_of(struct sharing *sharing, const struct event_batch *batch, size_t row)
{
	const struct recording *rec = sharing->rec;
	uint32_t key = rec->stacks.items[batch->columns[INSN_STACK][row]].location;
	if (sharing->by_function)
		key = rec->frames.items[outermost_frame(rec, key)].function;
	uint32_t *id =
		map_slot(&sharing->share_ids, map_pair(batch->columns[INSN_THREAD][row], key));
	if (!*id)
		*id = array_push(&sharing->shares, (struct share){ 0 }) + 1;
	return &sharing->shares.items[*id - 1];
}

static void give(const struct sharing *sharing, const struct event_batch *batch, size_t row,
		 uint64_t cost)
{
	sharing->sink(sharing->context,
		      &(struct cost_event){ 0, batch->columns[INSN_THREAD][row],
					    batch->columns[INSN_STACK][row], cost });
}

static void add_costs(void *context, const struct event_batch *batch)
{
	struct sharing *sharing = context;
	for (size_t row = 0; row < batch->count; row++)
		if (batch->columns[sharing->column][row])
			share_of(sharing, batch, row)->cost += batch->columns[sharing->column][row];
}

static void add_contexts(void *context, const struct event_batch *batch)
{
	for (size_t row = 0; row < batch->count; row++)
		share_of(context, batch, row)->instructions += batch->columns[CONTEXT_SELF][row];
}

// The running sum is rounded, and not each part, so that the parts add up to the whole.
static void give_shares(void *context, const struct event_batch *batch)
{
	for (size_t row = 0; row < batch->count; row++) {
		struct share *share = share_of(context, batch, row);
		unsigned __int128 cost = share->cost;
		if (!cost || !share->instructions)
			continue;
		uint64_t before = cost * share->shared_out / share->instructions;
		share->shared_out += batch->columns[CONTEXT_SELF][row];
		give(context, batch, row, cost * share->shared_out / share->instructions - before);
	}
}

static void give_what_has_no_context(void *context, const struct event_batch *batch)
{
	struct sharing *sharing = context;
	for (size_t row = 0; row < batch->count; row++)
		if (batch->columns[sharing->column][row] &&
		    !share_of(sharing, batch, row)->instructions)
			give(sharing, batch, row, batch->columns[sharing->column][row]);
}

struct error *count_scan_metric(const struct recording_file *file, size_t metric, cost_sink *sink,
				void *context)
{
	const char *contexts = recording_fact(file->rec, FACT_CONTEXTS) ?: "instruction";
	struct sharing sharing = { file->rec, INSN_FIRST_METRIC + metric,
				   text_equal(contexts, "function"), .sink = sink,
				   .context = context };
	enum stream_id stream = sharing.by_function ? STREAM_CONTEXTS : STREAM_INSTRUCTIONS;
	struct error *err = NULL;
	if (sharing.by_function || text_equal(contexts, "instruction"))
		err = recording_file_scan(file, STREAM_INSTRUCTIONS, add_costs, &sharing)
			      ?: recording_file_scan(file, stream, add_contexts, &sharing)
			      ?: recording_file_scan(file, stream, give_shares, &sharing);
	if (!err)
		err = recording_file_scan(file, STREAM_INSTRUCTIONS, give_what_has_no_context,
					  &sharing);
	map_release(&sharing.share_ids);
	free(sharing.shares.items);
	return err;
}
