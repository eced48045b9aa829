#include "collect/count/context_fit.h"

#include "base/map.h"

// All edges from one function to another.
struct arc {
	uint32_t callee, next; // of the same caller
	struct edge_totals totals;
};

// The first stands for the system.
struct graph_function {
	code_place entry;
	uint32_t first_arc, caller_count, context_count;
	uint32_t child; // of the context at hand
};

struct context_sums {
	uint64_t counted, sampled; // with all below it
	uint64_t total;		   // that it is to have
	bool is_exact;		   // the edges gave that
	bool is_alone;		   // its function has no other context
};

struct fit {
	struct context_tree *tree;
	ARRAY(struct context_sums) sums;
	ARRAY(struct graph_function) functions;
	ARRAY(struct arc) arcs;
	struct map function_ids, arc_ids;
	uint64_t tolerance, shared_out;
};

static uint32_t function_at(struct fit *fit, code_place entry)
{
	uint32_t *id = map_slot(&fit->function_ids, entry);
	if (!*id)
		*id = array_push(&fit->functions, (struct graph_function){ entry });
	return *id;
}

static void read_graph(struct fit *fit, const struct thread_counts *counts)
{
	array_extend(&fit->functions, 1);
	array_reserve(&fit->arcs, counts->edges.count + 1);
	array_extend(&fit->arcs, 1);
	map_reserve(&fit->arc_ids, counts->edges.count);
	array_for_each (edge, &counts->edges) {
		if (!edge->totals.calls && !edge->totals.inclusive)
			continue;
		struct code_block site = code_image_block(counts->image, edge->site);
		uint32_t from = edge->site ? function_at(fit, site.start - site.into_function) : 0;
		uint32_t to = function_at(fit, edge->callee);
		uint32_t *id = map_slot(&fit->arc_ids, map_pair(from, to));
		if (!*id) {
			struct graph_function *caller = &fit->functions.items[from];
			caller->first_arc = *id =
				array_push(&fit->arcs, (struct arc){ to, caller->first_arc });
			fit->functions.items[to].caller_count++;
		}
		fit->arcs.items[*id].totals.calls += edge->totals.calls;
		fit->arcs.items[*id].totals.inclusive += edge->totals.inclusive;
	}
}

static struct graph_function *function_of(struct fit *fit, uint32_t context)
{
	uint32_t id = context ? function_at(fit, fit->tree->items[context].entry) : 0;
	return &fit->functions.items[id];
}

static void add_up(struct fit *fit)
{
	array_reserve(&fit->sums, fit->tree->capacity);
	array_extend(&fit->sums, fit->tree->count);
	for (size_t id = fit->tree->count; id-- > 1;) {
		const struct context *context = &fit->tree->items[id];
		struct context_sums *sums = &fit->sums.items[id];
		fit->sums.items[context->parent].counted += sums->counted += context->self;
		fit->sums.items[context->parent].sampled += sums->sampled += context->sampled;
		if (context->kind == CONTEXT_OF_CALL)
			function_of(fit, id)->context_count++;
	}
}

static uint32_t add_child(struct fit *fit, uint32_t parent, enum context_kind kind,
			  code_place entry)
{
	uint32_t id = context_tree_add(fit->tree, parent, kind, entry);
	array_extend(&fit->sums, fit->tree->count);
	return id;
}

#define for_each_child(child, fit, parent)                                   \
	for (uint32_t child = (fit)->tree->items[parent].first_child; child; \
	     (child) = (fit)->tree->items[child].next_sibling)

// An edge's site need not lie in the function whose frame made the call, as in code without symbols
// or in a coroutine. So an edge is believed only if the samples bear it out. The system's edges
// also lead to signal handlers, which stand elsewhere.
static void take_edges(struct fit *fit, uint32_t id)
{
	uint64_t room = fit->sums.items[id].total -
			MIN(fit->sums.items[id].counted, fit->sums.items[id].total);
	for_each_child(child, fit, id) if (fit->tree->items[child].kind == CONTEXT_OF_CALL)
		function_of(fit, child)
			->child = child;
	for (uint32_t at = function_of(fit, id)->first_arc; at; at = fit->arcs.items[at].next) {
		const struct arc *arc = &fit->arcs.items[at];
		struct graph_function *callee = &fit->functions.items[arc->callee];
		uint32_t child = fit->tree->items[callee->child].parent == id ? callee->child : 0;
		struct context_sums sums =
			child ? fit->sums.items[child] : (struct context_sums){ 0 };
		uint64_t rest = arc->totals.inclusive - sums.counted;
		if ((!id && !child) || arc->totals.inclusive < sums.counted || rest > room ||
		    MAX(rest, sums.sampled) - MIN(rest, sums.sampled) > fit->tolerance)
			continue;
		room -= rest;
		sums.total = arc->totals.inclusive;
		sums.is_exact = true;
		sums.is_alone = callee->caller_count == 1 && callee->context_count == (child != 0);
		child = child ?: add_child(fit, id, CONTEXT_OF_CALL, callee->entry);
		fit->sums.items[child] = sums;
		fit->tree->items[child].calls = arc->totals.calls;
	}
}

// Takes one share after another out of an amount, so that they add up to it.
struct sharing {
	uint64_t amount, weight;
};

static uint64_t take_share(struct sharing *left, uint64_t weight)
{
	uint64_t share =
		weight && left->weight
			? (uint64_t)((unsigned __int128)left->amount * weight / left->weight)
			: 0;
	left->amount -= share;
	left->weight -= weight;
	return share;
}

// A thread that was killed may have counted less than its contexts hold.
static void shrink(struct fit *fit, uint32_t id)
{
	struct sharing left = { fit->sums.items[id].total, fit->sums.items[id].counted };
	for_each_child(child, fit, id) fit->sums.items[child].total =
		take_share(&left, fit->sums.items[child].counted);
	fit->tree->items[id].self = left.amount;
}

// What was counted stays where it is, and the rest goes by the samples.
static void share_out(struct fit *fit, uint32_t id)
{
	struct context_sums own = fit->sums.items[id];
	struct sharing left = { own.total - own.counted, own.sampled };
	for_each_child(child, fit, id)
	{
		const struct context_sums *sums = &fit->sums.items[child];
		left.amount -= sums->is_exact ? sums->total - sums->counted : 0;
		left.weight -= sums->is_exact ? sums->sampled : 0;
	}
	bool calls_nothing =
		fit->tree->items[id].kind != CONTEXT_OF_CALL || !function_of(fit, id)->first_arc;
	// Without a choice of where the rest could have been spent, this context adds no error.
	bool has_choice =
		left.weight != fit->tree->items[id].sampled || !(own.is_alone || calls_nothing);
	if (own.is_exact && has_choice)
		fit->shared_out += left.amount;
	for_each_child(child, fit, id)
	{
		struct context_sums *sums = &fit->sums.items[child];
		if (sums->is_exact)
			continue;
		sums->total = sums->counted + take_share(&left, sums->sampled);
		if (own.total != own.counted && (has_choice || !own.is_exact))
			fit->tree->items[child].calls = 0;
	}
	// No sample fell here, so nothing says how much of it was in callees.
	if (left.amount && (!id || (!own.sampled && !own.is_alone && !calls_nothing))) {
		uint32_t other = add_child(fit, id, CONTEXT_OF_OTHER_CALLS, 0);
		fit->sums.items[other].total = left.amount;
	} else {
		fit->tree->items[id].self += left.amount;
	}
}

uint64_t context_tree_fit(struct context_tree *tree, const struct thread_counts *counts,
			  uint64_t tolerance)
{
	struct fit fit = { tree, .tolerance = tolerance };
	read_graph(&fit, counts);
	add_up(&fit);
	fit.sums.items[0].total = counts->total;
	fit.sums.items[0].is_exact = fit.sums.items[0].is_alone = true;
	for (uint32_t id = 0; id < tree->count; id++) {
		struct context_sums sums = fit.sums.items[id];
		if (sums.total < sums.counted) {
			shrink(&fit, id);
		} else {
			if (sums.is_alone)
				take_edges(&fit, id);
			share_out(&fit, id);
		}
		tree->items[id].sampled = 0;
	}
	free(fit.sums.items);
	free(fit.functions.items);
	free(fit.arcs.items);
	map_release(&fit.function_ids);
	map_release(&fit.arc_ids);
	return fit.shared_out;
}
