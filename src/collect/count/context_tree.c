#include "collect/count/context_tree.h"

static uint32_t append(struct context_tree *tree, struct context context)
{
	context.next_sibling = tree->items[context.parent].first_child;
	uint32_t id = array_push(tree, context);
	return tree->items[context.parent].first_child = id;
}

uint32_t context_tree_add(struct context_tree *tree, uint32_t parent, enum context_kind kind,
			  code_place entry)
{
	return append(tree, (struct context){ entry, parent, .kind = kind });
}

void context_tree_read(struct context_tree *tree, const struct code_image *image,
		       const struct wire_slot *slot)
{
	uint32_t count = slot->tree.count;
	count = slot->tree.is_being_thinned ? 0 : MIN(count, WIRE_MAX_CONTEXTS);
	*tree = (struct context_tree){ 0 };
	array_reserve(tree, 2 * (size_t)count + WIRE_MAX_CONTEXT_DEPTH);
	array_extend(tree, 1);
	for (uint32_t id = 1; id < count; id++) {
		struct wire_context seen = slot->contexts[id];
		struct wire_edge edge = code_image_edge(image, seen.edge);
		bool is_block = seen.key & WIRE_BLOCK_LEAF;
		append(tree,
		       (struct context){
			       edge.callee, seen.parent < id ? seen.parent : 0,
			       .block = is_block ? seen.key % WIRE_MAX_BLOCKS : edge.site,
			       .kind = is_block			      ? CONTEXT_OF_BLOCK
				       : seen.key == WIRE_OTHER_CALLS ? CONTEXT_OF_OTHER_CALLS
								      : CONTEXT_OF_CALL,
			       .calls = seen.calls, .self = seen.self, .sampled = seen.sampled });
	}
}

static uint32_t child_for(struct context_tree *tree, uint32_t parent, enum context_kind kind,
			  code_place entry)
{
	if (tree->items[parent].kind == CONTEXT_OF_OTHER_CALLS)
		return parent;
	for (uint32_t id = tree->items[parent].first_child; id; id = tree->items[id].next_sibling)
		if (tree->items[id].kind == kind && tree->items[id].entry == entry)
			return id;
	return context_tree_add(tree, parent, kind, entry);
}

// The top of the shadow stack was in a register, and is lost with a thread that is killed. Frames
// above it are left from calls that have returned.
static bool is_open(const struct wire_slot *slot, uint32_t depth)
{
	const struct wire_frame *frame = &slot->frames[depth];
	enum wire_nesting nesting = wire_call_nesting(frame->call);
	bool was_seen_to_return = !slot->tree.exact_cost && depth > slot->tree.depth &&
				  frame->entered < slot->tree.accounted;
	return frame->entered && frame->entered >= frame[-1].entered && !was_seen_to_return &&
	       (nesting >= WIRE_ALONG_EDGE ||
		slot->edge_counts[wire_call_edge(frame->call)].costs[nesting] < 0);
}

static void add_cost(struct context_tree *tree, uint32_t id, const struct wire_slot *slot,
		     uint64_t *time, uint64_t until)
{
	if (until <= *time)
		return;
	*(slot->tree.exact_cost ? &tree->items[id].sampled : &tree->items[id].self) +=
		until - *time;
	*time = until;
}

void context_tree_complete(struct context_tree *tree, const struct thread_counts *counts,
			   const struct wire_slot *slot)
{
	uint64_t time = slot->tree.accounted;
	uint32_t id = 0;
	if (slot->paused_since || slot->tree.is_being_thinned || time >= counts->end)
		return;
	for (uint32_t depth = 1; depth <= WIRE_MAX_CONTEXT_DEPTH + 1 && is_open(slot, depth);
	     depth++) {
		struct wire_frame frame = slot->frames[depth];
		struct wire_edge edge = code_image_edge(counts->image, wire_call_edge(frame.call));
		uint32_t calls = !slot->tree.exact_cost && (frame.call & WIRE_IS_CALL);
		uint64_t entered = MIN(frame.entered, counts->end);
		if (frame.call & WIRE_PASSED_STUB) {
			add_cost(tree, id, slot, &time, entered - edge.stub_length);
			uint32_t stub = child_for(tree, id, CONTEXT_OF_CALL,
						  code_image_edge(counts->image, edge.via).callee);
			tree->items[stub].calls += calls;
			add_cost(tree, stub, slot, &time, entered);
		}
		add_cost(tree, id, slot, &time, entered);
		id = depth > WIRE_MAX_CONTEXT_DEPTH
			     ? child_for(tree, id, CONTEXT_OF_OTHER_CALLS, 0)
			     : child_for(tree, id, CONTEXT_OF_CALL, edge.callee);
		tree->items[id].calls += calls;
	}
	add_cost(tree, id ?: child_for(tree, 0, CONTEXT_OF_OTHER_CALLS, 0), slot, &time,
		 counts->end);
}
