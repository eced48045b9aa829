#include "collect/loops/control_flow.h"

#include "base/map.h"

// The links into an instruction, or those out of it.
struct side {
	uint64_t unexplained; // runs that no link accounts for yet
	uint32_t open;	      // links whose runs are unknown
	uint32_t open_ids;    // the XOR of their ids, which is the id itself once one is left
	// Runs may bypass the links: a call may not return, and an indirect jump may come in.
	bool is_leaky;
};

struct solver {
	const struct executed_code *code;
	struct links links;
	bool *is_exact;
	struct side *sides; // into node N at 2N, and out of it at 2N + 1
	uint32_t *hubs;	    // by function
};

static struct side *way_in(const struct solver *solver, uint32_t node)
{
	return &solver->sides[(size_t)2 * node];
}

static struct side *way_out(const struct solver *solver, uint32_t node)
{
	return way_in(solver, node) + 1;
}

static void explain(struct side *side, uint64_t runs)
{
	side->unexplained -= MIN(runs, side->unexplained);
}

static void add_link(struct solver *solver, uint32_t from, uint64_t address)
{
	const struct executed *items = solver->code->instructions.items;
	uint32_t to = executed_code_find(solver->code, from, address);
	if (!to)
		return;
	if (items[to].function != items[from].function) {
		// The link crosses into another function and is not kept. Unless it is a tail call,
		// runs may pass along it unseen.
		way_in(solver, to)->is_leaky |= !items[to].calls;
		way_out(solver, from)->is_leaky |= !items[to].calls;
		return;
	}
	uint32_t id = array_push(&solver->links, (struct link){ from, to });
	way_out(solver, from)->open++;
	way_out(solver, from)->open_ids ^= id;
	way_in(solver, to)->open++;
	way_in(solver, to)->open_ids ^= id;
}

static void add_direct_links(struct solver *solver)
{
	for (uint32_t id = 1; id < solver->code->instructions.count; id++) {
		const struct executed *at = &solver->code->instructions.items[id];
		enum flow flow = at->work.flow;
		way_in(solver, id)->unexplained = at->runs - MIN(at->calls, at->runs);
		way_out(solver, id)->unexplained = at->runs;
		way_out(solver, id)->is_leaky = flow == FLOW_CALL;
		if (flow == FLOW_NEXT || flow == FLOW_CALL || flow == FLOW_BRANCH)
			add_link(solver, id, at->address + at->work.size);
		if (flow == FLOW_BRANCH || flow == FLOW_JUMP)
			add_link(solver, id, at->work.target);
	}
	array_for_each (call, &solver->code->calls)
		if (solver->code->instructions.items[call->site].work.flow != FLOW_CALL)
			explain(way_out(solver, call->site), call->calls);
}

static uint64_t most_runs(const struct solver *solver, const struct link *link)
{
	return MIN(way_out(solver, link->from)->unexplained, way_in(solver, link->to)->unexplained);
}

// Settles the last open link of a side, and goes on with the side at that link's other end.
static void settle(struct solver *solver, struct side *side)
{
	while (side->open == 1 && !side->is_leaky) {
		uint32_t id = side->open_ids;
		struct link *link = &solver->links.items[id];
		struct side *ends[] = { way_out(solver, link->from), way_in(solver, link->to) };
		link->runs = most_runs(solver, link);
		solver->is_exact[id] = true;
		for (size_t i = 0; i < COUNT_OF(ends); i++) {
			explain(ends[i], link->runs);
			ends[i]->open--;
			ends[i]->open_ids ^= id;
		}
		side = ends[side == ends[0]];
	}
}

static void settle_all(struct solver *solver)
{
	// Settle the outgoing sides first. They are more certain, since an indirect jump may add to
	// what enters an instruction.
	for (uint32_t id = 1; id < solver->code->instructions.count; id++)
		settle(solver, way_out(solver, id));
	for (uint32_t id = 1; id < solver->code->instructions.count; id++)
		settle(solver, way_in(solver, id));
}

// A link that never ran stays, so that a loop of one trip is a loop. But what follows a call that
// never returned is unrelated code.
static void keep_links(const struct solver *solver, bool exact, struct links *out)
{
	for (size_t id = 0; id < solver->links.count; id++) {
		struct link link = solver->links.items[id];
		if (solver->is_exact[id] != exact)
			continue;
		if (!exact)
			link.runs = most_runs(solver, &link);
		if (link.runs || solver->code->instructions.items[link.from].work.flow != FLOW_CALL)
			array_push(out, link);
	}
}

// An entry of a table was used only if its instruction ran more often than other links explain.
static void add_table_links(struct solver *solver, struct control_flow *flow)
{
	const struct executed *items = solver->code->instructions.items;
	for (size_t id = flow->exact_links; id < flow->links.count; id++)
		explain(way_in(solver, flow->links.items[id].to), flow->links.items[id].runs);
	size_t first = flow->links.count;
	AUTO(map_release) struct map added = { 0 };
	array_for_each (link, &solver->code->table_links) {
		uint64_t runs = most_runs(solver, link);
		uint32_t *is_added = map_slot(&added, map_pair(link->from, link->to));
		if (!*is_added && runs && items[link->from].function == items[link->to].function)
			array_push(&flow->links, (struct link){ link->from, link->to, runs });
		*is_added = true;
	}
	for (const struct link *link = flow->links.items + first;
	     link < flow->links.items + flow->links.count; link++)
		way_out(solver, link->from)->unexplained = way_in(solver, link->to)->unexplained =
			0;
}

static void add_hubs(struct solver *solver, struct control_flow *flow)
{
	const struct executed *items = solver->code->instructions.items;
	for (uint32_t id = 1; id < solver->code->instructions.count; id++) {
		uint64_t runs = way_out(solver, id)->unexplained;
		if (items[id].work.flow != FLOW_INDIRECT_JUMP || !runs)
			continue;
		uint32_t *hub = &solver->hubs[items[id].function];
		*hub = *hub ?: flow->node_count++;
		array_push(&flow->links, (struct link){ id, *hub, runs });
	}
	for (uint32_t id = 1; id < solver->code->instructions.count; id++) {
		uint32_t hub = solver->hubs[items[id].function];
		if (hub && way_in(solver, id)->unexplained)
			array_push(&flow->links,
				   (struct link){ hub, id, way_in(solver, id)->unexplained });
	}
}

void control_flow_find(const struct executed_code *code, struct control_flow *flow)
{
	AUTO_FREE struct side *sides = must_zalloc(2 * code->instructions.count, sizeof(*sides));
	AUTO_FREE bool *is_exact = must_zalloc(2 * code->instructions.count, sizeof(*is_exact));
	AUTO_FREE uint32_t *hubs = must_zalloc(code->rec->functions.count, sizeof(*hubs));
	struct solver solver = { code, { 0 }, is_exact, sides, hubs };
	*flow = (struct control_flow){ code->instructions.count };
	array_reserve(&solver.links, code->instructions.count);
	add_direct_links(&solver);
	settle_all(&solver);
	keep_links(&solver, true, &flow->links);
	flow->exact_links = flow->links.count;
	keep_links(&solver, false, &flow->links);
	add_table_links(&solver, flow);
	add_hubs(&solver, flow);
	free(solver.links.items);
}
