#include "translator/tools/context_thinning.h"

#include "translator/engine/shadow_stack.h"
#include "translator/tools/context_tree.h"

// While contexts are dropped, `next` holds the magnitude of a context's total: its number of bits.
enum { MAGNITUDES = 65, IS_OPEN = MAGNITUDES };

static bool is_block_leaf(const struct wire_context *context)
{
	return context->key & WIRE_BLOCK_LEAF;
}

static uint64_t sampled_cost(const struct wire_context *context)
{
	return is_block_leaf(context) ? 0 : context->sampled;
}

// Lays the sampled costs end to end, each context before its children, and puts a mark at every
// `unit`. Each context keeps a unit for each mark in its own stretch. So no subtree gains or loses
// as much as a unit, and no cost goes to a context that was not sampled.
static void round_samples(struct thread *thread, uint32_t unit, uint32_t *next_starts)
{
	uint32_t count = slot_of(thread)->tree.count;
	for (uint32_t id = 0; id < count; id++)
		context_at(thread, id)->next = context_at(thread, id)->sampled % unit;
	for (uint32_t id = count; --id;) {
		struct wire_context *parent = context_at(thread, context_at(thread, id)->parent);
		parent->next = (parent->next + context_at(thread, id)->next) % unit;
	}
	next_starts[0] = unit / 2;
	for (uint32_t id = 1; id < count; id++) {
		struct wire_context *context = context_at(thread, id);
		uint32_t start = next_starts[context->parent];
		next_starts[context->parent] = (start + context->next) % unit;
		next_starts[id] = (start + context->sampled) % unit;
		context->sampled = (start + context->sampled) / unit * unit;
	}
}

// Turns each `self` into a total, or back.
static void add_up(struct thread *thread, bool undoes)
{
	uint32_t count = slot_of(thread)->tree.count;
	for (uint32_t step = 1; step < count; step++) {
		struct wire_context *context = context_at(thread, undoes ? step : count - step);
		if (!undoes)
			context->self += sampled_cost(context);
		context_at(thread, context->parent)->self +=
			undoes ? -context->self : context->self;
	}
	for (uint32_t id = 1; undoes && id < count; id++)
		context_at(thread, id)->self -= sampled_cost(context_at(thread, id));
}

// Returns the least magnitude to keep. No context outlasts its parent, whose total is not smaller.
static uint32_t weigh(struct thread *thread, uint32_t most_kept)
{
	const struct wire_tree *tree = &slot_of(thread)->tree;
	uint32_t counts[MAGNITUDES] = { 0 };
	add_up(thread, false);
	for (uint32_t id = 1; id < tree->count; id++) {
		struct wire_context *context = context_at(thread, id);
		context->next = context->self ? MAGNITUDES - 1 - __builtin_clzl(context->self) : 0;
		counts[context->next]++;
	}
	add_up(thread, true);
	for (uint32_t depth = 1; depth <= tree->depth; depth++)
		context_at(thread, first_frame(thread)[depth].context)->next = IS_OPEN;
	uint32_t least = MAGNITUDES;
	for (uint32_t kept = 0; least > 1 && kept + counts[least - 1] <= most_kept; least--)
		kept += counts[least - 1];
	return least;
}

// The cost of what is dropped under a context goes to one child of it, WIRE_OTHER_CALLS. Meanwhile
// the `next` of a context that is kept holds that child.
static void drop_below(struct thread *thread, uint32_t least, uint32_t *new_ids)
{
	struct wire_tree *tree = &slot_of(thread)->tree;
	uint32_t kept = 1;
	new_ids[0] = context_at(thread, 0)->next = 0;
	for (uint32_t id = 1; id < tree->count; id++) {
		struct wire_context context = *context_at(thread, id);
		if (!context.next)
			continue;
		context.parent = new_ids[context.parent];
		struct wire_context *parent = context_at(thread, context.parent);
		if (context.next >= least && context.key != WIRE_OTHER_CALLS &&
		    parent->key != WIRE_OTHER_CALLS) {
			context.next = 0;
			*context_at(thread, new_ids[id] = kept++) = context;
			continue;
		}
		if (parent->key != WIRE_OTHER_CALLS && !parent->next)
			*context_at(thread, parent->next = kept++) =
				(struct wire_context){ context.parent, WIRE_OTHER_CALLS };
		new_ids[id] = parent->key == WIRE_OTHER_CALLS ? context.parent : parent->next;
		context_at(thread, new_ids[id])->self += context.self;
		context_at(thread, new_ids[id])->sampled += sampled_cost(&context);
	}
	for (uint32_t depth = 1; depth <= tree->depth; depth++)
		first_frame(thread)[depth].context = new_ids[first_frame(thread)[depth].context];
	tree->count = kept;
}

// A sampled tree is rounded ever more coarsely, until half of its contexts have no cost left.
// Otherwise, or if that fails, it keeps its largest.
void contexts_thin(struct thread *thread, uint32_t *scratch)
{
	enum { MOST_PERIODS = 16 };
	struct wire_tree *tree = &slot_of(thread)->tree;
	uint64_t period = (tree->age_at_start + tree->accounted - slot_of(thread)->paused_time) /
			  WIRE_SAMPLES_PER_LIFE;
	uint32_t least = 0;
	for (uint64_t periods = 1; tree->exact_cost && least != 1 && periods <= MOST_PERIODS;
	     periods *= 2) {
		round_samples(thread, MIN(periods * period, INT32_MAX), scratch);
		tree->roundings += periods * periods;
		least = weigh(thread, tree->count / 2);
	}
	drop_below(thread, least == 1 ? least : weigh(thread, tree->count / 8), scratch);
}
