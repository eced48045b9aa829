#include "translator/tools/context_tree.h"

#include "translator/engine/shadow_stack.h"
#include "translator/engine/tool.h"
#include "translator/tools/context_thinning.h"

enum { FIRST_BUCKETS = 1024, GROWTH = 4, SPARE = 16, MOST_BY_FUNCTION = 1 << 20 };

struct hash_table {
	uint32_t size;
	uint32_t buckets[WIRE_MAX_CONTEXTS];
};

static uint32_t table_offset;

void context_trees_start(void)
{
	table_offset = tool_reserve(sizeof(struct hash_table));
}

static uint32_t *bucket_of(struct hash_table *table, uint32_t parent, uint32_t key)
{
	uint64_t hash = ((uint64_t)parent << 32 | key) * 0x9e3779b97f4a7c15UL;
	return &table->buckets[(hash >> 32) * table->size >> 32];
}

static void fill_table(struct thread *thread, uint32_t size)
{
	struct hash_table *table = thread_memory(thread, table_offset);
	memset(table->buckets, 0, table->size * sizeof(*table->buckets));
	table->size = size;
	for (uint32_t id = 1; id < slot_of(thread)->tree.count; id++) {
		struct wire_context *context = context_at(thread, id);
		if (context->parent == id - 1)
			continue;
		uint32_t *bucket = bucket_of(table, context->parent, context->key);
		context->next = *bucket;
		*bucket = id;
	}
}

static uint32_t add_context(struct thread *thread, struct wire_context context)
{
	struct wire_tree *tree = &slot_of(thread)->tree;
	uint32_t id = MAX(tree->count, 1);
	*context_at(thread, id) = context;
	atomic_signal_fence(memory_order_release);
	tree->count = id + 1;
	return id;
}

static bool is_child(struct thread *thread, uint32_t id, uint32_t parent, uint32_t key)
{
	return context_at(thread, id)->parent == parent && context_at(thread, id)->key == key;
}

// Contexts are made in chains. One that follows its parent is not in the table, which spares most
// cache misses.
uint32_t context_child(struct thread *thread, uint32_t parent, uint32_t key, uint32_t edge)
{
	struct hash_table *table = thread_memory(thread, table_offset);
	struct wire_tree *tree = &slot_of(thread)->tree;
	if (parent + 1 >= tree->count)
		return add_context(thread, (struct wire_context){ parent, key, edge });
	if (is_child(thread, parent + 1, parent, key))
		return parent + 1;
	if (tree->count >= table->size && table->size < WIRE_MAX_CONTEXTS)
		fill_table(thread,
			   MIN(MAX(tree->count * GROWTH, FIRST_BUCKETS), WIRE_MAX_CONTEXTS));
	uint32_t *bucket = bucket_of(table, parent, key);
	for (uint32_t id = *bucket; id; id = context_at(thread, id)->next)
		if (is_child(thread, id, parent, key))
			return id;
	return *bucket = add_context(thread, (struct wire_context){ parent, key, edge, *bucket });
}

uint32_t context_of_call(struct thread *thread, uint32_t parent, uint32_t edge)
{
	if (context_at(thread, parent)->key == WIRE_OTHER_CALLS)
		return parent;
	bool tells_sites_apart = shared->contexts == WIRE_BY_INSTRUCTION;
	return context_child(thread, parent,
			     tells_sites_apart ? edges[edge].original : edges[edge].function, edge);
}

void context_forget_above(struct thread *thread, const struct wire_frame *kept)
{
	struct wire_tree *tree = &slot_of(thread)->tree;
	tree->depth = MIN(tree->depth, (uint32_t)(kept - first_frame(thread)));
}

void context_check_depth(struct thread *thread)
{
	struct wire_tree *tree = &slot_of(thread)->tree;
	context_forget_above(thread, thread->top);
	while (context_last_frame(thread)->entered > tree->resolved)
		tree->depth--;
}

void context_make_room(struct thread *thread)
{
	uint32_t most = shared->contexts == WIRE_BY_INSTRUCTION ? WIRE_MAX_CONTEXTS - SPARE
								: MOST_BY_FUNCTION;
	if (slot_of(thread)->tree.count < most)
		return;
	struct hash_table *table = thread_memory(thread, table_offset);
	slot_of(thread)->tree.is_being_thinned = true;
	atomic_signal_fence(memory_order_seq_cst);
	contexts_thin(thread, table->buckets);
	table->size = WIRE_MAX_CONTEXTS;
	fill_table(thread, WIRE_MAX_CONTEXTS);
	atomic_signal_fence(memory_order_seq_cst);
	slot_of(thread)->tree.is_being_thinned = false;
}

// Calls that are too deep all share one context.
struct wire_frame *context_descend(struct thread *thread)
{
	struct wire_tree *tree = &slot_of(thread)->tree;
	context_make_room(thread);
	struct wire_frame *frame = &first_frame(thread)[tree->depth + 1];
	frame->context =
		tree->depth == WIRE_MAX_CONTEXT_DEPTH
			? context_child(thread, frame[-1].context, WIRE_OTHER_CALLS, 0)
			: context_of_call(thread, frame[-1].context, wire_call_edge(frame->call));
	tree->depth++;
	return frame;
}
