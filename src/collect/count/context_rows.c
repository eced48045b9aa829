#include "collect/count/context_rows.h"

static uint32_t stack_on(struct run *run, uint32_t parent, code_place place)
{
	return stack_builder_child(&run->stacks, parent, run_location(run, place));
}

// A context gets its stack only if it or one below it has a row.
static uint32_t stack_of(struct run *run, const struct context_tree *tree, uint32_t *stacks,
			 uint32_t id)
{
	uint32_t path[WIRE_MAX_CONTEXT_DEPTH + 2];
	size_t depth = 0;
	for (; id && !stacks[id] && depth < COUNT_OF(path); id = tree->items[id].parent)
		path[depth++] = id;
	uint32_t stack = id ? stacks[id] : STACK_COMPLETE;
	while (depth--) {
		const struct context *context = &tree->items[path[depth]];
		stack = stacks[path[depth]] =
			context->kind == CONTEXT_OF_CALL
				? stack_builder_node(
					  &run->stacks,
					  (struct stack_node){ stack,
							       run_entry_id(run, context->entry) })
				: stack_builder_child(&run->stacks, stack, run_other_calls(run));
	}
	return stack;
}

void context_rows_write(struct run *run, const struct context_tree *tree, uint32_t thread_row)
{
	AUTO_FREE uint32_t *stacks = must_zalloc(tree->count, sizeof(*stacks));
	map_reserve(&run->stacks.children, run->stacks.children.count + tree->count / 2);
	for (uint32_t id = 1; id < tree->count; id++) {
		const struct context *context = &tree->items[id];
		bool is_call = context->kind == CONTEXT_OF_CALL;
		if (!context->self && !(is_call && context->calls))
			continue;
		writer_add_event(run->writer, STREAM_CONTEXTS,
				 (uint64_t[]){ thread_row, stack_of(run, tree, stacks, id),
					       is_call ? context->calls : 0, context->self });
		run->in_other_calls += is_call ? 0 : context->self;
	}
}

// A signal has no site, and stands at the entry of the function that it interrupted.
static code_place site_of(const struct context_tree *tree, const struct code_image *image,
			  const struct context *context)
{
	struct code_block site = code_image_block(image, context->block);
	return site.length ? code_block_last(&site) : tree->items[context->parent].entry;
}

uint32_t *context_rows_write_calls(struct run *run, const struct context_tree *tree,
				   const struct code_image *image, uint32_t thread_row)
{
	uint32_t *stacks = must_zalloc(tree->count, sizeof(*stacks));
	stacks[0] = STACK_CUT_TOO_MANY;
	for (uint32_t id = 1; id < tree->count; id++) {
		const struct context *context = &tree->items[id];
		if (context->kind != CONTEXT_OF_CALL) {
			stacks[id] = STACK_CUT_TOO_DEEP;
			continue;
		}
		stacks[id] = context->parent ? stack_on(run, stacks[context->parent],
							site_of(tree, image, context))
					     : STACK_COMPLETE;
		if (context->calls)
			writer_add_event(run->writer, STREAM_INSTRUCTIONS,
					 (uint64_t[COUNT_COLUMNS]){
						 thread_row,
						 stack_on(run, stacks[id], context->entry),
						 context->calls, 0, 0 });
	}
	return stacks;
}
