#include "analysis/kinds/count_metric.h"

#include <math.h>

#include "analysis/kinds/tree_fit.h"
#include "base/map.h"
#include "base/text.h"

// A stack in one thread. The first stands for the system, and a parent comes before its children.
struct node {
	uint32_t thread, stack, parent;
	uint32_t size, place; // of its subtree, in depth-first order
	uint64_t instructions;
};

// An owner is a function or an instruction, in one thread. An arc is the calls from an owner to a
// function. Each has a set in `fit`, and its id is the index of that plus one.
struct placing {
	const struct recording *rec;
	// As they were before a view hid any frame.
	const struct stack_node *stacks;
	const uint32_t *location_frames;
	size_t metric;
	bool by_function, has_calls;
	struct map node_ids, owner_ids, arc_ids, arc_costs;
	ARRAY(struct node) nodes;
	ARRAY(uint32_t) path;
	ARRAY(uint64_t) costs_of_arcs; // by the values of `arc_costs`, from 1
	struct tree_fit fit;
	cost_sink *sink;
	void *context;
};

struct column_sum {
	size_t column;
	uint64_t sum;
};

static void add_column(void *context, const struct event_batch *batch)
{
	struct column_sum *total = context;
	for (size_t row = 0; row < batch->count; row++)
		total->sum += batch->columns[total->column][row];
}

struct error *count_calls_have_metric(const struct recording_file *file, size_t metric, bool *out)
{
	struct stream_column columns[CHUNK_MAX_COLUMNS];
	size_t count = stream_columns(file->rec, STREAM_EDGE_METRICS, columns);
	*out = false;
	if (EDGE_FIRST_METRIC + metric >= count ||
	    text_equal(columns[EDGE_FIRST_METRIC + metric].name, "iterations"))
		return NULL;
	struct column_sum covered = { EDGE_FIRST_METRIC }, all = { EDGE_INCLUSIVE };
	struct error *err = recording_file_scan(file, STREAM_EDGE_METRICS, add_column, &covered);
	if (err || !covered.sum)
		return err;
	err = recording_file_scan(file, STREAM_EDGES, add_column, &all);
	*out = covered.sum == all.sum;
	return err;
}

static uint32_t function_at(const struct placing *placing, uint32_t location)
{
	const struct frame *frames = placing->rec->frames.items;
	uint32_t frame = placing->location_frames[location];
	while (frames[frame].inlined_into)
		frame = frames[frame].inlined_into;
	return frames[frame].function;
}

static uint32_t owner_at(struct placing *placing, uint32_t thread, uint32_t location)
{
	uint32_t key = placing->by_function ? function_at(placing, location) : location;
	uint32_t *id = map_slot(&placing->owner_ids, map_pair(thread, key));
	if (!*id)
		*id = array_push(&placing->fit.of_nodes, (struct node_set){ 0 }) + 1;
	return *id;
}

static struct node_set *owner_of(struct placing *placing, uint32_t thread, uint32_t stack)
{
	uint32_t id = owner_at(placing, thread, placing->stacks[stack].location);
	return &placing->fit.of_nodes.items[id - 1];
}

static void add_own_costs(void *context, const struct event_batch *batch)
{
	struct placing *placing = context;
	const uint64_t *const *column = batch->columns;
	const uint64_t *costs = column[INSN_FIRST_METRIC + placing->metric];
	for (size_t row = 0; row < batch->count; row++)
		if (costs[row])
			owner_of(placing, column[INSN_THREAD][row], column[INSN_STACK][row])->sum +=
				costs[row];
}

static uint64_t arc_key(struct placing *placing, uint32_t thread, uint32_t site, uint32_t callee)
{
	return map_pair(owner_at(placing, thread, site), function_at(placing, callee));
}

static void add_call_costs(void *context, const struct event_batch *batch)
{
	struct placing *placing = context;
	const uint64_t *const *column = batch->columns;
	for (size_t row = 0; row < batch->count; row++) {
		if (column[EDGE_IS_NESTED][row])
			continue;
		uint32_t *id = map_slot(&placing->arc_costs,
					arc_key(placing, column[EDGE_THREAD][row],
						column[EDGE_SITE][row], column[EDGE_CALLEE][row]));
		if (!*id)
			*id = array_push(&placing->costs_of_arcs, 0) + 1;
		placing->costs_of_arcs.items[*id - 1] +=
			column[EDGE_FIRST_METRIC + placing->metric][row];
	}
}

static uint32_t node_of(struct placing *placing, uint32_t thread, uint32_t stack)
{
	uint32_t id = 0;
	for (; stack >= STACK_END_COUNT &&
	       !(id = map_get(&placing->node_ids, map_pair(thread, stack)));
	     stack = placing->stacks[stack].parent)
		array_push(&placing->path, stack);
	while (placing->path.count) {
		stack = placing->path.items[--placing->path.count];
		id = array_push(&placing->nodes, (struct node){ thread, stack, id });
		*map_slot(&placing->node_ids, map_pair(thread, stack)) = id;
	}
	return id;
}

// Both streams begin with a thread and a stack.
static void add_contexts(void *context, const struct event_batch *batch)
{
	struct placing *placing = context;
	const uint64_t *const *column = batch->columns;
	for (size_t row = 0; row < batch->count; row++) {
		if (!column[CONTEXT_SELF][row])
			continue;
		uint32_t id = node_of(placing, column[INSN_THREAD][row], column[INSN_STACK][row]);
		placing->nodes.items[id].instructions += column[CONTEXT_SELF][row];
	}
}

// Returns the nodes' ids in depth-first order.
static uint32_t *order_nodes(struct placing *placing)
{
	struct node *nodes = placing->nodes.items;
	uint32_t *order = must_zalloc(placing->nodes.count, sizeof(*order));
	AUTO_FREE uint32_t *taken = must_zalloc(placing->nodes.count, sizeof(*taken));
	for (size_t id = placing->nodes.count; --id;)
		nodes[nodes[id].parent].size += ++nodes[id].size;
	for (uint32_t id = 1; id < placing->nodes.count; id++) {
		nodes[id].place = nodes[nodes[id].parent].place + 1 + taken[nodes[id].parent];
		taken[nodes[id].parent] += nodes[id].size;
		order[nodes[id].place] = id;
	}
	return order;
}

// No edge leads to a signal handler from the function that it stands under, or into a cut stack.
static void add_to_arc(struct placing *placing, const struct node *node)
{
	struct stack_node stack = placing->stacks[node->stack];
	if (!node->parent && stack.parent != STACK_COMPLETE)
		return;
	uint64_t key =
		arc_key(placing, node->thread,
			node->parent ? placing->stacks[stack.parent].location : 0, stack.location);
	uint32_t cost = map_get(&placing->arc_costs, key);
	if (!cost)
		return;
	struct node_sets *arcs = &placing->fit.of_subtrees;
	uint32_t *id = map_slot(&placing->arc_ids, key);
	if (!*id)
		*id = array_push(arcs,
				 (struct node_set){ placing->costs_of_arcs.items[cost - 1] }) +
		      1;
	tree_fit_add_range(&placing->fit, &arcs->items[*id - 1], node->place,
			   node->place + node->size);
}

// The first guess goes by instructions. An arc has only the outermost calls of its function.
static void make_sets(struct placing *placing, const uint32_t *order)
{
	AUTO_FREE uint32_t *open_until =
		must_zalloc(placing->rec->functions.count, sizeof(*open_until));
	placing->fit.costs = must_zalloc(placing->nodes.count, sizeof(double));
	for (uint32_t place = 1; place < placing->nodes.count; place++) {
		const struct node *node = &placing->nodes.items[order[place]];
		struct node_set *owner = owner_of(placing, node->thread, node->stack);
		if (node->instructions && owner->sum) {
			placing->fit.costs[place] = (double)node->instructions;
			tree_fit_add_range(&placing->fit, owner, place, place + 1);
		}
		uint32_t function = function_at(placing, placing->stacks[node->stack].location);
		if (place >= open_until[function]) {
			open_until[function] = place + node->size;
			add_to_arc(placing, node);
		}
	}
}

// A tree that was sampled or thinned may lack a context. Then the calls that it has leave no room
// for all of the owner's cost. A small rest is only the error of the fit.
static uint64_t placeable_cost(const struct placing *placing, const struct node_set *owner,
			       double fitted)
{
	const double nearly_all = 0.98;
	if (!placing->has_calls)
		return placing->fit.ranges.items[owner->first_range - 1].next ? 0 : owner->sum;
	return fitted >= nearly_all * (double)owner->sum ? owner->sum : (uint64_t)round(fitted);
}

// The owner keeps what is left.
static void give_to_contexts(struct placing *placing, struct node_set *owner, const uint32_t *order)
{
	double fitted = tree_fit_sum(&placing->fit, owner), so_far = 0;
	uint64_t amount = fitted > 0 ? placeable_cost(placing, owner, fitted) : 0, given = 0;
	for (uint32_t number = owner->first_range; given < amount;) {
		struct node_range range = placing->fit.ranges.items[number - 1];
		const struct node *node = &placing->nodes.items[order[range.start]];
		number = range.next;
		so_far += placing->fit.costs[range.start];
		double share = round(so_far / fitted * (double)amount);
		uint64_t due = number && share < (double)amount ? (uint64_t)share : amount;
		if (due > given)
			placing->sink(
				placing->context,
				&(struct cost_event){ 0, node->thread, node->stack, due - given });
		given = MAX(given, due);
	}
	owner->sum -= amount;
}

// In a count by instruction, a row may have callers. It is as good a place for the rest as any.
static void give_the_rest(void *context, const struct event_batch *batch)
{
	struct placing *placing = context;
	const uint64_t *const *column = batch->columns;
	const uint64_t *costs = column[INSN_FIRST_METRIC + placing->metric];
	for (size_t row = 0; row < batch->count; row++) {
		if (!costs[row])
			continue;
		struct cost_event event = { 0, column[INSN_THREAD][row], column[INSN_STACK][row] };
		struct node_set *owner = owner_of(placing, event.thread, event.stack);
		event.cost = MIN(costs[row], owner->sum);
		owner->sum -= event.cost;
		if (event.cost)
			placing->sink(placing->context, &event);
	}
}

static struct error *place_in_tree(const struct recording_file *file, struct placing *placing)
{
	array_extend(&placing->nodes, 1);
	struct error *err =
		count_calls_have_metric(file, placing->metric, &placing->has_calls)
			?: recording_file_scan(file,
					       placing->by_function ? STREAM_CONTEXTS
								    : STREAM_INSTRUCTIONS,
					       add_contexts, placing);
	if (!err && placing->has_calls)
		err = recording_file_scan(file, STREAM_EDGE_METRICS, add_call_costs, placing);
	if (err)
		return err;
	AUTO_FREE uint32_t *order = order_nodes(placing);
	make_sets(placing, order);
	tree_fit_solve(&placing->fit);
	array_for_each (owner, &placing->fit.of_nodes)
		give_to_contexts(placing, owner, order);
	return NULL;
}

struct error *count_scan_metric(const struct recording_file *file, size_t metric, cost_sink *sink,
				void *context)
{
	const struct recording *rec = file->rec;
	const char *contexts = recording_fact(rec, FACT_CONTEXTS) ?: "instruction";
	struct placing placing = { rec,
				   rec->hiding.stacks ?: rec->stacks.items,
				   rec->hiding.location_frames ?: rec->location_frames.items,
				   metric,
				   text_equal(contexts, "function"),
				   .sink = sink,
				   .context = context };
	struct error *err = recording_file_scan(file, STREAM_INSTRUCTIONS, add_own_costs, &placing);
	if (!err && (placing.by_function || text_equal(contexts, "instruction")))
		err = place_in_tree(file, &placing);
	err = err ?: recording_file_scan(file, STREAM_INSTRUCTIONS, give_the_rest, &placing);
	map_release(&placing.node_ids);
	map_release(&placing.owner_ids);
	map_release(&placing.arc_ids);
	map_release(&placing.arc_costs);
	free(placing.nodes.items);
	free(placing.path.items);
	free(placing.costs_of_arcs.items);
	tree_fit_release(&placing.fit);
	return err;
}
