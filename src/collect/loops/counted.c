#include "collect/loops/counted.h"

void counted_loops_release(struct counted_loops *counted)
{
	array_for_each (loop, &counted->loops) {
		free(loop->module);
		free(loop->build_id);
		free(loop->code.items);
		free(loop->symbol);
		free(loop->file);
	}
	free(counted->loops.items);
	string_list_release(&counted->notes);
}
