#include "collect/loops/counted.h"

void counted_loop_add(struct counted_loop *sum, const struct counted_loop *part, int first)
{
	for (int kind = first; kind < LOOP_SUM_KINDS; kind++)
		sum->counts[kind] += part->counts[kind];
	sum->is_modelled |= part->is_modelled;
	if (part->most_strided > sum->most_strided) {
		sum->most_strided = part->most_strided;
		sum->stride = part->stride;
	}
}

void counted_loops_release(struct counted_loops *counted)
{
	array_for_each (loop, &counted->loops) {
		free(loop->module);
		free(loop->build_id);
		free(loop->code.items);
		free(loop->lines.items);
		free(loop->symbol);
		free(loop->file);
	}
	free(counted->loops.items);
	free(counted->clocked_function);
	string_list_release(&counted->notes);
}
