// The edges into a function give its total exactly. Any other label, such as a line or an inlined
// function, is made of pieces in the functions that hold it: instructions and calls. The sum of the
// pieces is exact unless one can run inside another, and then it is an upper bound.
#include "analysis/profile/edge_totals.h"

#include "base/sort.h"

// A search for nested pieces gives up after this many steps, and the total stays a bound.
enum { MAX_SEARCH_STEPS = 500 };

struct holder {
	uint64_t total;
	uint64_t entered_total;	 // by calls from outside its label
	uint32_t label;		 // 0 if no edge leads to it
	uint32_t first_edge;	 // an index into the profile's edges, plus one
	uint32_t holds, visited; // the label that was last searched for
	// The topological rank of its strongly connected component: no call leads to a higher rank,
	// and functions that reach each other have the same.
	uint32_t rank;
	uint32_t found_at, reaches_back_to, next_to_follow; // used only by rank_from()
};

struct piece {
	uint32_t label, holder;
	uint32_t callee; // 0 for instructions
	bool is_whole;	 // the piece is the whole function
	uint64_t cost;
};

// All that a search needs of an edge. It would else miss the cache in three more tables.
struct link {
	uint32_t callee; // a function
	uint32_t next;	 // the next edge from the same function, plus one
};

struct summing {
	const struct profile *profile;
	const struct labels *labels;
	struct holder *holders; // by function
	struct link *links;	// by edge
	ARRAY(struct piece) pieces;
	ARRAY(uint32_t) pending;
};

static void sum_holders(struct summing *s)
{
	const struct recording *rec = s->profile->rec;
	for (size_t i = 0; i < s->profile->edges.count; i++) {
		const struct edge *edge = &s->profile->edges.items[i];
		uint32_t site = outermost_frame(rec, edge->site);
		uint32_t entry = outermost_frame(rec, edge->callee);
		struct holder *caller = &s->holders[rec->frames.items[site].function];
		struct holder *callee = &s->holders[rec->frames.items[entry].function];
		callee->label = s->labels->of_frame[entry];
		callee->total += edge->outermost;
		callee->entered_total +=
			s->labels->of_frame[site] != callee->label ? edge->outermost : 0;
		s->links[i] =
			(struct link){ rec->frames.items[entry].function, caller->first_edge };
		caller->first_edge = i + 1;
	}
}

// Tarjan's search for strongly connected components, without recursion.
static void rank_from(struct summing *s, uint32_t start, uint32_t *clock)
{
	AUTO_ARRAY ARRAY(uint32_t) path = { 0 };
	array_reserve(&s->pending, 1);
	array_push(&path, start);
	while (path.count) {
		uint32_t function = path.items[path.count - 1];
		struct holder *top = &s->holders[function];
		if (!top->found_at) {
			top->found_at = top->reaches_back_to = ++*clock;
			top->next_to_follow = top->first_edge;
			array_push(&s->pending, function);
		}
		if (top->next_to_follow) {
			uint32_t next = s->links[top->next_to_follow - 1].callee;
			if (!s->holders[next].found_at) {
				array_push(&path, next);
				continue;
			}
			if (!s->holders[next].rank)
				top->reaches_back_to =
					MIN(top->reaches_back_to, s->holders[next].reaches_back_to);
			top->next_to_follow = s->links[top->next_to_follow - 1].next;
			continue;
		}
		path.count--;
		++*clock;
		while (top->reaches_back_to == top->found_at && !top->rank)
			s->holders[s->pending.items[--s->pending.count]].rank = *clock;
	}
}

static uint32_t whole_label(const struct summing *s, uint32_t function)
{
	return s->labels->grouping == BY_LINE ? 0 : s->holders[function].label;
}

static void add_pieces(struct summing *s, uint32_t innermost, uint32_t callee, uint64_t cost)
{
	const struct frame *frames = s->profile->rec->frames.items;
	uint32_t outermost = innermost;
	while (frames[outermost].inlined_into)
		outermost = frames[outermost].inlined_into;
	uint32_t holder = frames[outermost].function;
	size_t first = s->pieces.count;
	for (uint32_t frame = innermost; frame; frame = frames[frame].inlined_into) {
		uint32_t label = s->labels->of_frame[frame];
		bool is_counted =
			label == whole_label(s, holder) || label == whole_label(s, callee);
		for (size_t i = first; i < s->pieces.count; i++)
			is_counted |= s->pieces.items[i].label == label;
		if (!is_counted)
			array_push(&s->pieces,
				   (struct piece){ label, holder, callee, false, cost });
	}
}

static void collect_pieces(struct summing *s)
{
	const struct recording *rec = s->profile->rec;
	AUTO_FREE uint64_t *by_frame = must_zalloc(rec->frames.count, sizeof(uint64_t));
	for (size_t id = 0; id < rec->locations.count; id++)
		by_frame[rec->location_frames.items[id]] += s->profile->own_costs[id];
	for (uint32_t frame = 1; frame < rec->frames.count; frame++)
		if (by_frame[frame])
			add_pieces(s, frame, 0, by_frame[frame]);
	array_for_each (edge, &s->profile->edges)
		add_pieces(s, rec->location_frames.items[edge->site],
			   s->links[edge - s->profile->edges.items].callee, edge->inclusive);
	for (uint32_t id = 0; id < rec->functions.count; id++)
		if (whole_label(s, id))
			array_push(&s->pieces, (struct piece){ whole_label(s, id), id, 0, true,
							       s->holders[id].entered_total });
}

static void sort_by_label_then_holder(struct summing *s)
{
	if (!s->pieces.items)
		return;
	AUTO_ARRAY struct keyed_list order = { 0 };
	array_for_each (piece, &s->pieces)
		array_push(&order,
			   (struct keyed){ map_pair(piece->label, piece->holder), order.count });
	keyed_sort(&order);
	AUTO_FREE struct piece *unsorted = s->pieces.items;
	s->pieces.items = must_alloc(order.count * sizeof(*unsorted));
	s->pieces.capacity = order.count;
	for (size_t i = 0; i < order.count; i++)
		s->pieces.items[i] = unsorted[order.items[i].value];
}

// Queues the function's callees. Returns false once the search has taken too many steps.
static bool push_callees(struct summing *s, uint32_t function, uint32_t skipped_label,
			 size_t *steps)
{
	for (uint32_t at = s->holders[function].first_edge; at; at = s->links[at - 1].next) {
		uint32_t callee = s->links[at - 1].callee;
		if (++*steps > MAX_SEARCH_STEPS)
			return false;
		if (s->holders[callee].label != skipped_label)
			array_push(&s->pending, callee);
	}
	return true;
}

// Whether calls can lead from one of a label's pieces to a function that holds one.
static bool may_nest(struct summing *s, const struct piece *first, const struct piece *end)
{
	if (first + 1 == end && first->is_whole)
		return false;
	uint32_t lowest_rank = UINT32_MAX;
	uint32_t label = first->label;
	size_t steps = 0;
	s->pending.count = 0;
	for (const struct piece *piece = first; piece < end; piece++) {
		s->holders[piece->holder].holds = label;
		lowest_rank = MIN(lowest_rank, s->holders[piece->holder].rank);
		if (piece->callee)
			array_push(&s->pending, piece->callee);
		if (piece->is_whole && !push_callees(s, piece->holder, label, &steps))
			return true;
	}
	while (s->pending.count) {
		uint32_t function = s->pending.items[--s->pending.count];
		struct holder *reached = &s->holders[function];
		if (reached->holds == label)
			return true;
		if (reached->rank >= lowest_rank && reached->visited != label &&
		    !push_callees(s, function, 0, &steps))
			return true;
		reached->visited = label;
	}
	return false;
}

static uint64_t sum_pieces(const struct summing *s, const struct piece *first,
			   const struct piece *end)
{
	uint64_t total = 0;
	uint64_t in_holder = 0;
	for (const struct piece *piece = first; piece < end; piece++) {
		in_holder += piece->cost;
		if (piece + 1 < end && piece[1].holder == piece->holder)
			continue;
		const struct holder *holder = &s->holders[piece->holder];
		total += holder->label ? MIN(in_holder, holder->total) : in_holder;
		in_holder = 0;
	}
	return MIN(total, s->profile->total);
}

void edge_totals_add(const struct profile *profile, const struct labels *labels,
		     struct label_cost *costs)
{
	struct summing s = { profile, labels,
			     must_zalloc(profile->rec->functions.count, sizeof(struct holder)),
			     must_zalloc(profile->edges.count, sizeof(struct link)) };
	sum_holders(&s);
	for (uint32_t id = 0, clock = 0; id < profile->rec->functions.count; id++)
		if (!s.holders[id].rank)
			rank_from(&s, id, &clock);
	collect_pieces(&s);
	sort_by_label_then_holder(&s);
	for (size_t start = 0, end = 0; start < s.pieces.count; start = end) {
		const struct piece *first = &s.pieces.items[start];
		while (end < s.pieces.count && s.pieces.items[end].label == first->label)
			end++;
		costs[first->label].total = sum_pieces(&s, first, s.pieces.items + end);
		costs[first->label].is_bound = may_nest(&s, first, s.pieces.items + end);
	}
	free(s.holders);
	free(s.links);
	free(s.pieces.items);
	free(s.pending.items);
}
