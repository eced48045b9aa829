#include "export/paths.h"

#include "recording/process_files.h"

void paths_make(const struct export_job *job, struct paths *out)
{
	*out = (struct paths){ 0 };
	tree_top_down(job->profile, &job->labels, false, &out->tree, &out->node_of_stack);
	out->steps = must_zalloc(out->tree.nodes.count, sizeof(*out->steps));
	array_for_each (node, &out->tree.nodes)
		out->steps[node - out->tree.nodes.items] =
			(struct path_step){ node->parent, node->label };
}

void paths_find(struct paths *paths, uint32_t node)
{

	paths->labels.count = 0;
	for (; node; node = paths->steps[node].parent)
		array_push(&paths->labels, paths->steps[node].label);
	uint32_t *labels = paths->labels.items;
	for (size_t low = 0, high = paths->labels.count; low + 1 < high; low++, high--) {
		uint32_t swapped = labels[low];
		labels[low] = labels[high - 1];
		labels[high - 1] = swapped;
	}
}

void paths_find_and_keep(struct paths *paths, uint32_t node)
{
	enum { MAX_KEPT = 16 << 20 };
	if (!paths->kept_at)
		paths->kept_at = must_zalloc(paths->tree.nodes.count, sizeof(uint32_t));
	if (paths->kept_at[node]) {
		const uint32_t *kept = paths->kept.items + paths->kept_at[node];
		paths->labels.count = kept[-1];
		memcpy(paths->labels.items, kept, paths->labels.count * sizeof(*kept));
		return;
	}
	paths_find(paths, node);
	if (!paths->labels.count || paths->kept.count + paths->labels.count >= MAX_KEPT)
		return;
	paths->kept_at[node] = array_push(&paths->kept, paths->labels.count) + 1;
	array_for_each (label, &paths->labels)
		array_push(&paths->kept, *label);
}

void paths_prefetch(const struct paths *paths, const struct timeline_sample *samples, size_t count)
{
	enum { NEAR = 4, FAR = 12, LABELS_PER_LINE = 16, LINES = 4 };
	if (count <= FAR || !paths->kept_at)
		return;
	__builtin_prefetch(&paths->kept_at[samples[FAR].stack]);
	size_t at = paths->kept_at[samples[NEAR].stack];
	for (size_t line = 0; at && line < LINES && at < paths->kept.count;
	     line++, at += LABELS_PER_LINE)
		__builtin_prefetch(&paths->kept.items[at - 1]);
}

void paths_release(struct paths *paths)
{
	free(paths->kept.items);
	free(paths->kept_at);
	free(paths->steps);
	tree_release(&paths->tree);
	free(paths->node_of_stack);
	free(paths->labels.items);
}

char *thread_title(const struct recording *rec, uint32_t thread)
{
	const struct thread *row = &rec->threads.items[thread];
	AUTO_FREE char *name = process_title(rec, row->process, row->name);
	return string_format("%s (%u)", name, row->tid);
}
