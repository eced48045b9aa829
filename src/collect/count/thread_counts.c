#include "collect/count/thread_counts.h"

#include "collect/translator/segment.h"

static uint32_t edge_key(enum edge_source source, uint32_t id)
{
	return id * EDGE_SOURCES + source;
}

// Until the total is known, the costs are left as the slot has them.
static void read_edges(struct thread_counts *counts, const struct wire_slot *slot)
{
	uint32_t count = code_image_edge_count(counts->image);
	array_reserve(&counts->edges, count);
	AUTO(touched_pages_release) struct touched_pages pages;
	touched_pages_find(&pages, slot->edge_counts, count * sizeof(*slot->edge_counts));
	for (uint32_t id = 1; id < count; id++) {
		if (!touched_pages_have(&pages, &slot->edge_counts[id]))
			continue;
		struct wire_edge_counts seen = slot->edge_counts[id];
		if (!seen.passes && !seen.calls && !seen.costs[WIRE_OUTERMOST] &&
		    !seen.costs[WIRE_RECURSIVE])
			continue;
		struct wire_edge edge = code_image_edge(counts->image, id);
		if (edge.site_is_call && edge.site < counts->blocks.count)
			counts->blocks.items[edge.site] += seen.passes;
		if (edge.via && edge.via < id)
			array_push(&counts->edges,
				   (struct counted_edge){
					   code_image_edge(counts->image, edge.via).callee,
					   edge.site,
					   edge_key(OF_STUB, id),
					   { seen.passes, 0, seen.passes * edge.stub_length } });
		array_push(&counts->edges,
			   (struct counted_edge){ edge.callee,
						  edge.site,
						  edge_key(OF_EDGE, id),
						  { seen.calls + (edge.is_call ? seen.passes : 0),
						    seen.costs[WIRE_RECURSIVE],
						    seen.costs[WIRE_OUTERMOST] } });
	}
}

static void close_edges(struct thread_counts *counts)
{
	array_for_each (edge, &counts->edges) {
		struct edge_totals *totals = &edge->totals;
		totals->outermost = cost_when_closed(totals->outermost, counts->end);
		totals->inclusive =
			totals->outermost + cost_when_closed(totals->inclusive, counts->end);
	}
}

static void add_inlined_part(struct thread_counts *counts, uint32_t id, struct code_block part)
{
	uint32_t call = id - part.inline_index;
	uint64_t runs = counts->blocks.items[id];
	uint64_t calls = part.returns ? runs : 0;
	counts->blocks.items[call] += calls;
	array_push(&counts->edges, (struct counted_edge){ part.start - part.into_function,
							  call,
							  edge_key(OF_INLINED_PART, id),
							  { calls, 0, runs * part.length } });
}

// From the last, as the parts of an inlined call add to a block before them.
static void add_up_blocks(struct thread_counts *counts, const struct wire_slot *slot)
{
	AUTO(touched_pages_release) struct touched_pages pages;
	touched_pages_find(&pages, slot->block_counts,
			   counts->blocks.count * sizeof(*slot->block_counts));
	for (uint32_t id = counts->blocks.count; id-- > 1;) {
		uint64_t *runs = &counts->blocks.items[id];
		if (touched_pages_have(&pages, &slot->block_counts[id]))
			*runs = MAX((int64_t)(*runs + slot->block_counts[id]), 0);
		if (!*runs)
			continue;
		struct code_block block = code_image_block(counts->image, id);
		counts->total += *runs * block.length;
		counts->branches += block.ends_in_branch ? *runs : 0;
		if (block.inline_index && block.inline_index < id)
			add_inlined_part(counts, id, block);
	}
}

void thread_counts_read(struct thread_counts *counts, const struct code_image *image,
			const struct wire_slot *slot)
{
	*counts = (struct thread_counts){ image };
	array_extend(&counts->blocks, code_image_block_count(image));
	read_edges(counts, slot);
	add_up_blocks(counts, slot);
	counts->end = WIRE_START_TIME + slot->paused_time + counts->total;
	close_edges(counts);
}

void thread_counts_release(struct thread_counts *counts)
{
	free(counts->blocks.items);
	free(counts->edges.items);
}
