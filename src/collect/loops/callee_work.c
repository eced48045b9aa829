// Instructions are counted without their callers. So what a function does outside its loops is
// shared out among its callers. That is exact if there is one, or if every call does the same.
#include "collect/loops/callee_work.h"

#include "base/map.h"
#include "collect/loops/components.h"

// A function, or several that call each other outside their loops.
struct callee {
	uint64_t counts[LOOP_SUM_KINDS];
	struct estimated_work varying; // what some calls did and others did not
	struct estimated_work estimated;
	uint64_t calls, inclusive;
	uint64_t shared_out; // how much of `calls` or `inclusive` has gone to callers so far
	uint64_t first_caller;
	bool has_other_callers;
	// If so, a call's cost in instructions says nothing of its loop-free part.
	bool reaches_loop;
};

struct sharing {
	const struct executed *instructions;
	uint32_t *component; // by function
	struct callee *callees;
};

struct ordered_call {
	uint32_t component; // of the callee
	const struct executed_call *call;
};

static struct callee *callee_at(const struct sharing *sharing, uint32_t instruction)
{
	return &sharing->callees[sharing->component[sharing->instructions[instruction].function]];
}

static bool is_recursion(const struct sharing *sharing, const struct executed_call *call)
{
	return !sharing->instructions[call->site].loop &&
	       callee_at(sharing, call->site) == callee_at(sharing, call->callee);
}

static void add_caller(const struct sharing *sharing, const struct executed_call *call)
{
	const struct executed *site = &sharing->instructions[call->site];
	struct callee *callee = callee_at(sharing, call->callee);
	uint64_t caller = map_pair(site->loop, site->loop ? 0 : sharing->component[site->function]);
	callee->first_caller = callee->calls ? callee->first_caller : caller;
	callee->has_other_callers |= caller != callee->first_caller;
	callee->calls += call->calls;
	callee->inclusive += call->inclusive;
}

static struct estimated_work all_of(const uint64_t counts[LOOP_SUM_KINDS])
{
	return (struct estimated_work){ (double)flops_among(counts), (double)bytes_among(counts) };
}

static void add_part(struct estimated_work *sum, struct estimated_work work, double share)
{
	sum->flops += work.flops * share;
	sum->bytes += work.bytes * share;
}

static void add_own_work(const struct executed *at, struct callee *callee)
{
	callee->reaches_loop |= at->loop || at->work.repeats;
	if (at->loop)
		return;
	executed_add(at, callee->counts);
	if (at->runs == callee->calls && !at->work.repeats && !at->iterations && !at->lanes)
		return;
	uint64_t counts[LOOP_SUM_KINDS] = { 0 };
	instruction_work_add(&at->work, at->runs, at->lanes, at->iterations, counts);
	add_part(&callee->varying, all_of(counts), 1);
}

static bool varies(const struct callee *callee)
{
	return callee->varying.flops > 0 || callee->varying.bytes > 0;
}

static uint64_t rounded_share(uint64_t count, uint64_t part, uint64_t whole)
{
	return ((unsigned __int128)count * part + whole / 2) / whole;
}

// Adds the caller's part of the callee's counts to `counts`, and returns that part as a fraction.
// The running sum is rounded, and not each part, so that the parts add up to the whole.
static double share_counts(struct callee *callee, const struct executed_call *call,
			   uint64_t counts[LOOP_SUM_KINDS])
{
	bool by_cost = varies(callee) && !callee->reaches_loop && callee->inclusive;
	uint64_t part = by_cost ? call->inclusive : call->calls;
	uint64_t whole = by_cost ? callee->inclusive : callee->calls;
	uint64_t before = callee->shared_out;
	callee->shared_out += part;
	for (int kind = 0; kind < LOOP_SUM_KINDS; kind++)
		if (callee->counts[kind])
			counts[kind] += rounded_share(callee->counts[kind], before + part, whole) -
					rounded_share(callee->counts[kind], before, whole);
	return (double)part / (double)whole;
}

static void pass_to_caller(const struct sharing *sharing, const struct executed_call *call,
			   struct counted_loops *counted, struct estimated_work *estimated)
{
	struct callee *callee = callee_at(sharing, call->callee);
	const struct executed *site = &sharing->instructions[call->site];
	struct callee *caller = callee_at(sharing, call->site);
	uint64_t *counts =
		site->loop ? counted->loops.items[site->loop - 1].counts : caller->counts;
	if (!call->callee) {
		counts[LOOP_UNSEEN_CALLS] += call->calls;
		return;
	}
	double share = share_counts(callee, call, counts);
	add_part(site->loop ? &estimated[site->loop - 1] : &caller->estimated,
		 callee->has_other_callers ? callee->varying : callee->estimated, share);
	if (site->loop)
		return;
	bool always_called = site->runs == caller->calls;
	add_part(&caller->varying, always_called ? callee->varying : all_of(callee->counts), share);
	caller->reaches_loop |= callee->reaches_loop;
}

static int callees_first(const void *left, const void *right)
{
	const struct ordered_call *a = left, *b = right;
	return a->component != b->component ? COMPARE(a->component, b->component)
					    : COMPARE(a->call, b->call);
}

void callee_work_add(const struct executed_code *code, struct counted_loops *counted,
		     struct estimated_work *estimated)
{
	const struct executed *items = code->instructions.items;
	AUTO_ARRAY struct links links = { 0 };
	array_for_each (call, &code->calls)
		if (call->site && !items[call->site].loop)
			array_push(&links, (struct link){ items[call->site].function,
							  items[call->callee].function });
	AUTO_FREE uint32_t *component = components_find(code->rec->functions.count, &links);
	AUTO_FREE struct callee *callees =
		must_zalloc(code->rec->functions.count + 1, sizeof(*callees));
	struct sharing sharing = { items, component, callees };

	AUTO_ARRAY ARRAY(struct ordered_call) order = { 0 };
	array_for_each (call, &code->calls) {
		if (is_recursion(&sharing, call))
			continue;
		add_caller(&sharing, call);
		if (call->site)
			array_push(&order, (struct ordered_call){
						   component[items[call->callee].function], call });
	}
	for (uint32_t id = 1; id < code->instructions.count; id++)
		add_own_work(&items[id], callee_at(&sharing, id));
	array_sort(&order, callees_first);
	array_for_each (ordered, &order)
		pass_to_caller(&sharing, ordered->call, counted, estimated);
}
