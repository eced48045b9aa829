// The callgrind text format. Where calls were not counted, their cost stands for their number.
//
// Viewers add up the calls into a function to get its inclusive cost. So of each stack only the
// outermost call into a function has a cost, and recursion does not count twice.
#include <inttypes.h>

#include "analysis/profile/selection.h"
#include "analysis/profile/summary.h"
#include "analysis/profile/tree.h"
#include "base/text.h"
#include "export/export.h"
#include "export/pool.h"

// A line of a function: its own cost, or with `callee` that of one call from there.
struct entry {
	uint32_t function, line_label, callee;
	uint64_t cost, calls;
	uint32_t number; // its index before they are sorted
};

// A name is spelled out once, and from then on is its number.
struct names {
	struct intern_table spelled;
	struct map number_of; // by the address of the name
};

struct event {
	const struct metric *metric;
	uint64_t *by_line;
	uint64_t *of_calls; // by entry, or NULL if calls have no cost in it
};

struct callgrind {
	struct export_job *job;
	struct labels lines;
	ARRAY(struct entry) entries;
	struct map entry_of;   // by line label and callee; an index into `entries`, plus one
	uint32_t *function_of; // by line label: a label by function
	struct names objects, files, functions;
	ARRAY(struct event) events; // beyond the first
};

static void add_entry(struct callgrind *c, uint32_t line_label, uint32_t callee, uint64_t cost,
		      uint64_t calls)
{
	uint32_t *index = map_slot(&c->entry_of, map_pair(line_label, callee));
	if (!*index)
		*index = array_push(&c->entries,
				    (struct entry){ c->function_of[line_label], line_label, callee,
						    .number = c->entries.count }) +
			 1;
	c->entries.items[*index - 1].cost += cost;
	c->entries.items[*index - 1].calls += calls;
}

// Callees are labels plus one, so that 0 can mean none.
static void collect_from_tree(struct callgrind *c)
{
	AUTO(tree_release) struct tree tree = { 0 };
	tree_top_down(c->job->profile, &c->lines, false, &tree, NULL);
	AUTO_FREE uint32_t *on_path = must_zalloc(c->job->labels.list.count, sizeof(uint32_t));
	AUTO_ARRAY ARRAY(uint32_t) path = { 0 };
	size_t depth = 0;
	for (uint32_t id = 0; (id = tree_next(&tree, id, true, &depth));) {
		const struct tree_node *node = &tree.nodes.items[id];
		while (path.count && path.count >= depth)
			on_path[path.items[--path.count]]--;
		uint32_t function = c->function_of[node->label];
		array_push(&path, function);
		uint64_t cost = on_path[function]++ == 0 ? node->total : 0;
		uint64_t calls = c->job->profile->kind->has_calls ? tree_calls(&tree, id) : cost;
		if (node->parent && (cost || calls))
			add_entry(c, tree.nodes.items[node->parent].label, function + 1, cost,
				  calls);
		if (node->self)
			add_entry(c, node->label, 0, node->self, 0);
	}
}

static uint64_t *sum_by_line(const struct callgrind *c, const uint64_t *by_location)
{
	const struct recording *rec = c->job->rec;
	uint64_t *sums = must_zalloc(c->lines.list.count, sizeof(*sums));
	for (uint32_t id = 0; id < rec->locations.count; id++)
		if (by_location[id])
			sums[c->lines.of_frame[outermost_frame(rec, id)]] += by_location[id];
	return sums;
}

// Only real calls have edges, so inlined code counts at the line where it was inlined.
static void collect_from_edges(struct callgrind *c)
{
	const struct profile *profile = c->job->profile;
	const struct recording *rec = profile->rec;
	AUTO_FREE uint64_t *own = sum_by_line(c, profile->own_costs);
	array_for_each (metric, &profile->metrics)
		if (!text_equal(metric->name, "iterations"))
			array_push(&c->events,
				   (struct event){ metric, sum_by_line(c, metric->by_location) });
	for (uint32_t line = 0; line < c->lines.list.count; line++) {
		bool has_cost = own[line];
		array_for_each (event, &c->events)
			has_cost |= event->by_line[line] > 0;
		if (has_cost)
			add_entry(c, line, 0, own[line], 0);
	}
	array_for_each (edge, &profile->edges)
		if (edge->site && (edge->calls || edge->outermost || profile->metric))
			add_entry(c, c->lines.of_frame[outermost_frame(rec, edge->site)],
				  c->job->labels.of_frame[outermost_frame(rec, edge->callee)] + 1,
				  edge->outermost, edge->calls);
}

struct call_loading {
	struct callgrind *c;
	struct selection selection;
};

static void add_events_of_calls(void *context, const struct event_batch *batch)
{
	const struct call_loading *loading = context;
	const struct callgrind *c = loading->c;
	const uint64_t *const *column = batch->columns;
	for (size_t i = 0; i < batch->count; i++) {
		uint32_t site = outermost_frame(c->job->rec, column[EDGE_SITE][i]);
		uint32_t callee = outermost_frame(c->job->rec, column[EDGE_CALLEE][i]);
		uint32_t entry =
			map_get(&c->entry_of, map_pair(c->lines.of_frame[site],
						       c->job->labels.of_frame[callee] + 1));
		if (!entry || !column[EDGE_SITE][i] || column[EDGE_IS_NESTED][i] ||
		    !selection_keeps(&loading->selection, 0, column[EDGE_THREAD][i], 0))
			continue;
		array_for_each (event, &c->events)
			if (event->of_calls)
				event->of_calls[entry - 1] +=
					column[EDGE_FIRST_METRIC + event->metric->index][i];
	}
}

static struct error *collect_events_of_calls(struct callgrind *c)
{
	const struct profile *profile = c->job->profile;
	array_for_each (event, &c->events)
		if (EDGE_FIRST_METRIC + event->metric->index < CHUNK_MAX_COLUMNS)
			event->of_calls = must_zalloc(c->entries.count, sizeof(uint64_t));
	struct call_loading loading = { c };
	struct error *err = selection_make(profile->rec, &profile->filter, &loading.selection)
				    ?: recording_file_scan(profile->file, STREAM_EDGE_METRICS,
							   add_events_of_calls, &loading);
	selection_release(&loading.selection);
	return err;
}

static int by_function_then_line(const void *left, const void *right)
{
	const struct entry *a = left;
	const struct entry *b = right;
	if (a->function != b->function)
		return COMPARE(a->function, b->function);
	return a->line_label != b->line_label ? COMPARE(a->line_label, b->line_label)
					      : COMPARE(a->callee, b->callee);
}

static void write_name(struct buffer *out, const char *key, struct names *names, const char *name)
{
	size_t count = intern_count(&names->spelled);
	uint32_t *number = map_slot(&names->number_of, (uintptr_t)name);
	if (!*number)
		*number = pool_add(&names->spelled, *name ? name : "???");
	buffer_add_text(out, key);
	buffer_add_text(out, "=(");
	buffer_add_decimal(out, *number);
	buffer_add_text(out, *number == count ? ") " : ")");
	if (*number == count)
		buffer_add_text(out, intern_get(&names->spelled, count).bytes);
	buffer_add_char(out, '\n');
}

static void names_release(struct names *names)
{
	intern_release(&names->spelled);
	map_release(&names->number_of);
}

static void write_pair(struct buffer *out, uint64_t first, uint64_t second)
{
	buffer_add_decimal(out, first);
	buffer_add_char(out, ' ');
	buffer_add_decimal(out, second);
}

static void write_entries(struct callgrind *c)
{
	const struct label *functions = c->job->labels.list.items;
	struct buffer *out = &c->job->out->pending;
	array_for_each (entry, &c->entries) {
		const struct label *function = &functions[entry->function];
		if (entry == c->entries.items || entry[-1].function != entry->function) {
			buffer_add_char(out, '\n');
			write_name(out, "ob", &c->objects, function->module);
			write_name(out, "fl", &c->files, function->file);
			write_name(out, "fn", &c->functions, function->name);
		}
		if (entry->callee) {
			const struct label *callee = &functions[entry->callee - 1];
			write_name(out, "cob", &c->objects, callee->module);
			write_name(out, "cfi", &c->files, callee->file);
			write_name(out, "cfn", &c->functions, callee->name);
			buffer_add_text(out, "calls=");
			// After calls=0, viewers would book the cost as the caller's own.
			write_pair(out, MAX(entry->calls, 1), callee->line);
			buffer_add_char(out, '\n');
		}
		// Viewers would split a function whose lines lie in two files, so a line in another
		// file than the function's is written as line 0.
		const struct label *line = &c->lines.list.items[entry->line_label];
		write_pair(out, line->file == function->file ? line->line : 0, entry->cost);
		array_for_each (event, &c->events) {
			if (entry->callee && !event->of_calls)
				break;
			buffer_add_char(out, ' ');
			buffer_add_decimal(out, entry->callee ? event->of_calls[entry->number]
							      : event->by_line[entry->line_label]);
		}
		buffer_add_char(out, '\n');
		output_spill(c->job->out);
	}
}

static const char *event_name(const char *metric)
{
	return text_equal(metric, "instructions") ? "Ir" : metric;
}

static void write_head(const struct callgrind *c)
{
	const struct export_job *job = c->job;
	const struct kind *kind = job->profile->kind;
	struct buffer *out = &job->out->pending;
	AUTO(summary_release) struct summary summary = { 0 };
	summary_make(job->profile, &summary);
	buffer_add_text(out, "# callgrind format\nversion: 1\ncreator: sear " SEAR_VERSION "\n");
	array_for_each (line, &summary) {
		if (line == summary.items)
			buffer_add_text(out, "cmd: ");
		else
			buffer_format(out, "desc: %s: ", line->label);
		text_add_printable(out, line->text);
		buffer_add_char(out, '\n');
	}
	buffer_format(out, "positions: line\nevents: %s",
		      text_equal(kind->units, "instructions") ? "Ir"
		      : kind->cost_is_ns		      ? "Nanoseconds"
							      : kind->title);
	array_for_each (event, &c->events)
		buffer_format(out, " %s", event_name(event->metric->name));
	buffer_format(out, "\nsummary: %" PRIu64, job->profile->total);
	array_for_each (event, &c->events)
		buffer_format(out, " %" PRIu64, event->metric->total);
	buffer_add_char(out, '\n');
}

struct error *callgrind_write(struct export_job *job)
{
	struct callgrind c = { job };
	labels_make(job->rec, BY_LINE, job->options->names, &c.lines);
	c.function_of = must_zalloc(c.lines.list.count, sizeof(uint32_t));
	for (uint32_t label = 0; label < LABEL_FIRST_ORDINARY; label++)
		c.function_of[label] = label;
	for (size_t frame = 1; frame < job->rec->frames.count; frame++)
		c.function_of[c.lines.of_frame[frame]] = job->labels.of_frame[frame];
	if (job->profile->own_costs)
		collect_from_edges(&c);
	else
		collect_from_tree(&c);
	struct error *err = job->profile->calls_have_metrics ? collect_events_of_calls(&c) : NULL;
	array_sort(&c.entries, by_function_then_line);
	write_head(&c);
	write_entries(&c);
	labels_release(&c.lines);
	map_release(&c.entry_of);
	names_release(&c.objects);
	names_release(&c.files);
	names_release(&c.functions);
	array_for_each (event, &c.events) {
		free(event->by_line);
		free(event->of_calls);
	}
	free(c.events.items);
	free(c.entries.items);
	free(c.function_of);
	return err;
}
