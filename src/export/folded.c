// Folded stacks: "root;caller;leaf COST" on each line.
#include "analysis/profile/thread_costs.h"
#include "base/text.h"
#include "export/paths.h"

// The format has no quoting, and Rust's array types hold semicolons.
static char *written_name(const char *name)
{
	struct buffer written = { 0 };
	text_add_printable(&written, name);
	array_for_each (c, &written)
		if (*c == ';')
			*c = ':';
	buffer_add_char(&written, ';');
	return buffer_take_text(&written);
}

struct error *folded_write(struct export_job *job)
{
	labels_merge_equal_names(job->rec, &job->labels);
	AUTO(string_list_release) struct string_list names = { 0 };
	array_extend(&names, job->labels.list.count);
	for (size_t label = 0; label < names.count; label++)
		names.items[label] = written_name(job->labels.list.items[label].name);
	AUTO(paths_release) struct paths paths = { 0 };
	paths_make(job, &paths);
	AUTO_ARRAY struct thread_costs lines = { 0 };
	struct error *err = thread_costs_load(job->file, &job->options->filter, paths.node_of_stack,
					      job->options->with_threads, &lines);
	struct buffer *text = &job->out->pending;
	array_for_each (line, &lines) {
		if (job->options->with_threads) {
			AUTO_FREE char *title = thread_title(job->rec, line->thread);
			AUTO_FREE char *written = written_name(title);
			buffer_add_text(text, written);
		}
		paths_find(&paths, line->stack);
		array_for_each (label, &paths.labels) {
			output_spill(job->out);
			buffer_add_text(text, names.items[*label]);
		}
		text->count -= paths.labels.count > 0;
		buffer_add_char(text, ' ');
		buffer_add_decimal(text, line->cost);
		buffer_add_char(text, '\n');
	}
	return err;
}
