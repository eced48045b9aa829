#include "recording/census.h"

#include "base/map.h"
#include "base/text.h"

// The kernel gives an id out again once its owner has ended.
static bool ended_before(uint64_t end_ns, uint64_t start_ns)
{
	return end_ns && end_ns < start_ns;
}

// The row of an exec has as its parent either the row before it, or that row's parent.
static bool continues(const struct recording *rec, const struct process *process, uint32_t earlier)
{
	const struct process *before = &rec->processes.items[earlier];
	return earlier && process->pid &&
	       (process->parent == earlier || (process->parent == before->parent &&
					       !ended_before(before->end_ns, process->start_ns)));
}

struct census recording_census(const struct recording *rec)
{
	struct census census = { 0 };
	// By row: the number of its process, or 0 for a stand-in.
	AUTO_FREE uint32_t *numbers = must_zalloc(rec->processes.count, sizeof(*numbers));
	AUTO(map_release) struct map last_of_pid = { 0 };
	for (uint32_t row = 1; row < rec->processes.count; row++) {
		const struct process *process = &rec->processes.items[row];
		if (text_equal(recording_text(rec, process->name), UNSAMPLED_NAME))
			continue;
		uint32_t *last = map_slot(&last_of_pid, map_pair(process->origin, process->pid));
		numbers[row] = continues(rec, process, *last) ? numbers[*last] : ++census.processes;
		*last = row;
	}
	AUTO(map_release) struct map last_of_tid = { 0 };
	for (uint32_t row = 1; row < rec->threads.count; row++) {
		const struct thread *thread = &rec->threads.items[row];
		if (thread->process && !numbers[thread->process])
			continue;
		uint32_t *last =
			map_slot(&last_of_tid, map_pair(numbers[thread->process], thread->tid));
		const struct thread *before = &rec->threads.items[*last];
		census.threads += !*last || !thread->tid ||
				  (before->process == thread->process &&
				   ended_before(before->end_ns, thread->start_ns));
		*last = row;
	}
	return census;
}
