#include "export/paths.h"

void paths_make(const struct export_job *job, struct paths *out)
{
	*out = (struct paths){ 0 };
	tree_top_down(job->profile, &job->labels, false, &out->tree, &out->node_of_stack);
}

void paths_find(struct paths *paths, uint32_t node)
{
	const struct tree_node *nodes = paths->tree.nodes.items;
	paths->labels.count = 0;
	for (; node; node = nodes[node].parent)
		array_push(&paths->labels, nodes[node].label);
	uint32_t *labels = paths->labels.items;
	for (size_t low = 0, high = paths->labels.count; low + 1 < high; low++, high--) {
		uint32_t swapped = labels[low];
		labels[low] = labels[high - 1];
		labels[high - 1] = swapped;
	}
}

void paths_release(struct paths *paths)
{
	tree_release(&paths->tree);
	free(paths->node_of_stack);
	free(paths->labels.items);
}

char *thread_title(const struct recording *rec, uint32_t thread)
{
	const struct thread *row = &rec->threads.items[thread];
	return string_format("%s (%u)", recording_text(rec, row->name), row->tid);
}
