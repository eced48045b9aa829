// Folded stacks: "root;caller;leaf COST" on each line.
#include <inttypes.h>

#include "analysis/tree.h"
#include "base/text.h"
#include "export/export.h"

struct thread_stack {
	uint32_t thread, node;
	uint64_t cost;
};

struct folding {
	const struct recording *rec;
	struct labels labels;
	struct intern_table names; // as they are written
	uint32_t *name_of_label;
	struct tree tree;
	uint32_t *node_of_stack;
	bool with_threads;
	ARRAY(struct thread_stack) lines;
	struct map line_of; // by thread and node; an index into `lines`, plus one
};

static uint32_t add_name(struct folding *folding, const char *name)
{
	AUTO_BUFFER struct buffer written = { 0 };
	text_add_printable(&written, name);
	// The format has no quoting, and Rust's array types hold semicolons.
	array_for_each (c, &written)
		if (*c == ';')
			*c = ':';
	return intern_text(&folding->names, buffer_text(&written));
}

// The format knows functions by name alone, so those that share a name must share a label.
static void label_by_name(struct folding *folding)
{
	struct labels *labels = &folding->labels;
	AUTO(map_release) struct map first_label = { 0 };
	folding->name_of_label = must_zalloc(labels->list.count, sizeof(uint32_t));
	for (size_t label = 0; label < labels->list.count; label++)
		folding->name_of_label[label] = add_name(folding, labels->list.items[label].name);
	for (size_t frame = 1; frame < folding->rec->frames.count; frame++) {
		uint32_t *first =
			map_slot(&first_label, folding->name_of_label[labels->of_frame[frame]]);
		if (!*first)
			*first = labels->of_frame[frame];
		labels->of_frame[frame] = *first;
	}
}

static void add_cost(void *context, uint64_t time_ns, uint32_t thread, uint32_t stack,
		     uint64_t cost)
{
	(void)time_ns;
	struct folding *folding = context;
	struct thread_stack line = { folding->with_threads ? thread : 0,
				     folding->node_of_stack[stack], 0 };
	uint32_t *index = map_slot(&folding->line_of, map_pair(line.thread, line.node));
	if (!*index)
		*index = array_push(&folding->lines, line) + 1;
	folding->lines.items[*index - 1].cost += cost;
}

static void write_name(const struct folding *folding, uint32_t name, char after, struct output *out)
{
	struct interned text = intern_get(&folding->names, name);
	buffer_add(&out->pending, text.bytes, text.size);
	buffer_add_char(&out->pending, after);
	output_spill(out);
}

static void write_lines(struct folding *folding, struct output *out)
{
	const struct tree_node *nodes = folding->tree.nodes.items;
	AUTO_ARRAY ARRAY(uint32_t) path = { 0 };
	array_for_each (line, &folding->lines) {
		if (folding->with_threads) {
			const struct thread *thread = &folding->rec->threads.items[line->thread];
			AUTO_FREE char *name = string_format(
				"%s (%u)", recording_text(folding->rec, thread->name), thread->tid);
			write_name(folding, add_name(folding, name), ';', out);
		}
		for (uint32_t node = line->node; node; node = nodes[node].parent)
			array_push(&path, folding->name_of_label[nodes[node].label]);
		for (; path.count; path.count--)
			write_name(folding, path.items[path.count - 1], path.count > 1 ? ';' : ' ',
				   out);
		buffer_format(&out->pending, "%" PRIu64 "\n", line->cost);
	}
}

struct error *folded_write(const struct recording_file *file, const struct export_options *options,
			   struct output *out)
{
	AUTO(profile_drop) struct profile *profile = NULL;
	struct error *err = profile_load(file, &options->filter, &profile);
	if (err)
		return err;
	struct folding folding = { .rec = file->rec, .with_threads = options->with_threads };
	labels_make(file->rec, BY_FUNCTION, options->fold, &folding.labels);
	label_by_name(&folding);
	tree_top_down(profile, &folding.labels, false, &folding.tree, &folding.node_of_stack);
	err = profile_scan(file, &options->filter, add_cost, &folding);
	if (!err)
		write_lines(&folding, out);
	labels_release(&folding.labels);
	intern_release(&folding.names);
	tree_release(&folding.tree);
	map_release(&folding.line_of);
	free(folding.name_of_label);
	free(folding.node_of_stack);
	free(folding.lines.items);
	return err;
}
