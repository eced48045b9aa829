#include "analysis/profile/call_walk.h"

#include "recording/parallel_scan.h"

struct error *call_walk_run(const struct recording_file *file, struct call_walk *walk,
			    event_visitor *take_batch, walk_visitor *visit, void *context)
{
	array_extend(walk, file->rec->threads.count);
	struct error *err =
		(walk->is_parallel ? recording_file_scan_in_parallel
				   : recording_file_scan)(file, STREAM_CALLS, take_batch, context);
	array_for_each (thread, walk) {
		while (!err && thread->open.count)
			call_walk_step(thread, thread - walk->items, thread->time_ns,
				       STEP_INFERRED_END, visit, context);
		free(thread->open.items);
	}
	free(take(&walk->items));
	return err;
}
