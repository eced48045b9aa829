// The tables and charts of the page that need no script.
#include <inttypes.h>

#include "analysis/categories.h"
#include "analysis/counter_table.h"
#include "analysis/heap.h"
#include "analysis/report.h"
#include "base/text.h"
#include "export/html_page.h"

enum {
	FUNCTION_ROWS = 100,
	LINE_ROWS = 40,
	THREAD_ROWS = 100,
	HEAP_ROWS = 20,
	MAX_CODE_WIDTH = 300,
	CHART_HEIGHT = 100
};

static void add_cell(struct buffer *out, const char *class_name, const char *text)
{
	buffer_format(out, "<td class=\"%s\">", class_name);
	text_add_xml(out, text);
	buffer_add_text(out, "</td>");
}

// Empties `text`.
static void add_number(struct buffer *out, struct buffer *text)
{
	add_cell(out, "number", buffer_text(text));
	text->count = 0;
}

static void add_share(struct buffer *out, uint64_t part, uint64_t whole, bool is_bound)
{
	buffer_format(out, "<td class=\"number bar\" style=\"--share:%.1f%%\">",
		      100 * (double)part / (double)MAX(whole, 1));
	text_add_xml(out, bounded_percent_of(part, whole, is_bound).text);
	buffer_add_text(out, "</td>");
}

// Both lists have commas between their titles.
static void begin_table(struct buffer *out, const char *attributes, const char *numbers,
			const char *texts)
{
	buffer_format(out, "<table %s><thead><tr>", attributes);
	for (int is_text = 0; is_text < 2; is_text++) {
		AUTO_FREE char *titles = string_copy(is_text ? texts : numbers);
		for (char *rest = titles, *title; (title = strsep(&rest, ","));) {
			buffer_format(out, "<th class=\"%s\">",
				      !is_text			    ? "number"
				      : text_equal(title, "Module") ? "module"
								    : "");
			text_add_xml(out, title);
			buffer_add_text(out, "</th>");
		}
	}
	buffer_add_text(out, "</tr></thead><tbody>\n");
}

static void begin_cost_table(const struct page *page, const char *attributes, const char *texts)
{
	AUTO_FREE char *numbers = string_format("Self,Total,%s", page->profile->kind->title);
	begin_table(&page->out->pending, attributes, numbers, texts);
}

static void begin_cost_row(const struct page *page, const struct label_cost *cost)
{
	struct buffer *out = &page->out->pending;
	AUTO_BUFFER struct buffer text = { 0 };
	buffer_add_text(out, "<tr>");
	add_share(out, cost->self, page->profile->total, false);
	add_share(out, cost->total, page->profile->total, cost->is_bound);
	kind_add_cost(page->profile->kind, &text, cost->self);
	add_number(out, &text);
}

static void end_function_row(struct buffer *out, const struct label *label)
{
	add_cell(out, "name", label->name);
	add_cell(out, "module", label->module);
	buffer_add_text(out, "</tr>\n");
}

static void write_changed_functions(const struct diff *diff, struct buffer *out)
{
	AUTO_BUFFER struct buffer text = { 0 };
	begin_table(out, "id=\"functions\"", "Self,%,Old,New", "Function,Module");
	for (size_t i = 0; i < MIN(diff->rows.count, (size_t)FUNCTION_ROWS); i++) {
		const struct change *change = &diff->rows.items[i].self;
		bool is_noise = change_size(change) && !change_is_real(change);
		buffer_add_text(out, "<tr>");
		buffer_repeat(&text, '(', is_noise);
		diff_add_change(diff, change, &text);
		buffer_repeat(&text, ')', is_noise);
		add_number(out, &text);
		diff_add_percent(change, &text);
		add_number(out, &text);
		for (enum side side = OLD; side < SIDES; side++) {
			kind_add_cost(diff->profiles[side]->kind, &text, change->cost[side]);
			add_number(out, &text);
		}
		end_function_row(out, diff->rows.items[i].label);
	}
}

static int by_own_cost(const void *left, const void *right, void *context)
{
	const struct label_cost *a = (const struct label_cost *)context + *(const uint32_t *)left;
	const struct label_cost *b = (const struct label_cost *)context + *(const uint32_t *)right;
	return COMPARE(b->self, a->self) ?: COMPARE(b->total, a->total) ?: COMPARE(a, b);
}

// The labels, costliest first. Owned by the caller.
static uint32_t *order_labels(const struct labels *labels, struct label_cost *costs)
{
	uint32_t *order = must_zalloc(labels->list.count, sizeof(*order));
	for (uint32_t i = 0; i < labels->list.count; i++)
		order[i] = i;
	qsort_r(order, labels->list.count, sizeof(*order), by_own_cost, costs);
	return order;
}

void page_write_function_table(const struct page *page)
{
	struct buffer *out = &page->out->pending;
	if (page->diff) {
		write_changed_functions(page->diff, out);
	} else {
		AUTO_FREE uint32_t *order = order_labels(page->labels, page->costs);
		begin_cost_table(page, "id=\"functions\"", "Function,Module");
		for (size_t i = 0; i < MIN(page->labels->list.count, (size_t)FUNCTION_ROWS) &&
				   page->costs[order[i]].total;
		     i++) {
			begin_cost_row(page, &page->costs[order[i]]);
			end_function_row(out, &page->labels->list.items[order[i]]);
		}
	}
	buffer_add_text(out, "</tbody></table>");
}

// Only a file that is known to be the recorded one goes into a page, which may be sent to anyone.
static void add_source_cell(const struct page *page, const struct label *label)
{
	AUTO(source_text_release) struct source_text source = { 0 };
	source_text_load(page->profile->rec, page->options->sources, label->file, &source);
	if (source.state != SOURCE_SAME) {
		add_cell(&page->out->pending, "code dim",
			 source.state == SOURCE_MISSING	  ? "(not found)"
			 : source.state == SOURCE_CHANGED ? "(changed since the recording)"
							  : "(not known to be the recorded file)");
		return;
	}
	AUTO_BUFFER struct buffer line = { 0 };
	AUTO_BUFFER struct buffer fitted = { 0 };
	source_text_add_line(&source, label->line, &line);
	const char *text = buffer_text(&line);
	text_add_fitted(&fitted, text + strspn(text, " "), MAX_CODE_WIDTH);
	add_cell(&page->out->pending, "code", buffer_text(&fitted));
}

struct error *page_write_lines(const struct page *page)
{
	const struct profile *profile = page->profile;
	if (!profile->total || profile->lacks_lines || profile->kind->cost_is_ns)
		return NULL;
	AUTO(report_drop) struct report *report = NULL;
	struct error *err = report_make(
		profile, &(struct report_query){ BY_LINE, page->options->names }, &report);
	struct buffer *out = &page->out->pending;
	bool with_code = page->options->sources;
	size_t listed = 0;
	for (size_t i = 0; !err && i < report->rows.count && listed < LINE_ROWS; i++) {
		const struct report_row *row = &report->rows.items[i];
		if (!row->label->line || !row->cost.self)
			continue;
		if (!listed++) {
			page_begin_section(
				out, "", "Hot lines",
				with_code
					? "Of the whole run."
					: "Of the whole run. Export with --source to include their text.");
			buffer_add_text(out, "</div><div class=\"scroll\">");
			begin_cost_table(page,
					 with_code ? "id=\"lines\" class=\"with-code\""
						   : "id=\"lines\"",
					 with_code ? "Line,Source,Function" : "Line,Function");
		}
		AUTO_FREE char *place =
			string_format("%s:%u", path_base_name(row->label->file), row->label->line);
		begin_cost_row(page, &row->cost);
		add_cell(out, "place", place);
		if (with_code)
			add_source_cell(page, row->label);
		add_cell(out, "name dim", row->label->name);
		buffer_add_text(out, "</tr>\n");
	}
	buffer_add_text(out, listed ? "</tbody></table></div></section>\n" : "");
	return err;
}

// For a recording that has no timeline to show them.
struct error *page_write_threads(const struct page *page)
{
	const struct recording *rec = page->profile->rec;
	if (page->profile->has_time || !page->profile->total || rec->threads.count <= 2)
		return NULL;
	AUTO(report_drop) struct report *report = NULL;
	struct error *err = report_make(
		page->profile, &(struct report_query){ BY_THREAD, .top = THREAD_ROWS }, &report);
	if (err)
		return err;
	struct buffer *out = &page->out->pending;
	page_begin_section(out, "", "Threads", report->rows_left_out ? "The costliest." : "");
	buffer_add_text(out, "</div><div class=\"scroll\">");
	begin_cost_table(page, "id=\"thread-costs\"", "Thread,Process");
	array_for_each (row, &report->rows) {
		const struct thread *thread = &rec->threads.items[row->label->row];
		AUTO_FREE char *name = string_format("%s (%u)", row->label->name, thread->tid);
		AUTO_FREE char *process = string_format("%s (%u)", row->label->module,
							rec->processes.items[thread->process].pid);
		begin_cost_row(page, &row->cost);
		add_cell(out, "name", name);
		add_cell(out, "place", process);
		buffer_add_text(out, "</tr>\n");
	}
	buffer_add_text(out, "</tbody></table></div></section>\n");
	return NULL;
}

static void write_heap_chart(const struct heap *heap, struct buffer *out)
{
	uint64_t peak = 1;
	for (size_t i = 0; i < HEAP_TIMELINE_POINTS; i++)
		peak = MAX(peak, heap->timeline[i]);
	buffer_format(
		out,
		"<svg class=\"chart\" role=\"img\" aria-label=\"Bytes in use over time\" viewBox=\"0 0 %d %d\" preserveAspectRatio=\"none\"><path d=\"M0 %d",
		HEAP_TIMELINE_POINTS, CHART_HEIGHT, CHART_HEIGHT);
	for (size_t i = 0; i < HEAP_TIMELINE_POINTS; i++)
		buffer_format(out, "V%.1fh1",
			      CHART_HEIGHT * (1 - (double)heap->timeline[i] / (double)peak));
	buffer_format(out, "V%dZ\"/></svg><div class=\"axis\">", CHART_HEIGHT);
	for (uint64_t half = 0; half <= 2; half++) {
		buffer_add_text(out, "<span>");
		summary_add_time(out, heap->point_ns * HEAP_TIMELINE_POINTS * half / 2);
		buffer_add_text(out, "</span>");
	}
	buffer_add_text(out, "</div>\n");
}

// The innermost function of a stack that is no allocator and no part of a standard library.
static uint32_t requester_of(const struct page *page, const uint8_t *categories, uint32_t stack)
{
	const struct recording *rec = page->profile->rec;
	for (uint32_t at = stack; at >= STACK_END_COUNT; at = rec->stacks.items[at].parent) {
		uint32_t frame = rec->location_frames.items[rec->stacks.items[at].location];
		for (; frame; frame = rec->frames.items[frame].inlined_into) {
			enum category category = categories[rec->frames.items[frame].function];
			if (category != CATEGORY_MEMORY && category != CATEGORY_STANDARD_LIBRARY)
				return page->labels->of_frame[frame];
		}
	}
	return label_of_location(rec, page->labels, rec->stacks.items[stack].location);
}

static void write_heap_table(const struct page *page, const struct heap *heap)
{
	const struct recording *rec = page->profile->rec;
	size_t count = page->labels->list.count;
	AUTO_FREE struct heap_site *sums = must_zalloc(count, sizeof(*sums));
	AUTO_FREE struct label_cost *rank = must_zalloc(count, sizeof(*rank));
	AUTO_FREE uint8_t *categories = categorize_functions(rec);
	array_for_each (site, &heap->sites) {
		uint32_t label = requester_of(page, categories, site->stack);
		for (size_t i = 0; i < MEASURE_COUNT; i++) {
			sums[label].amounts[i].bytes += site->amounts[i].bytes;
			sums[label].amounts[i].blocks += site->amounts[i].blocks;
		}
		rank[label] = (struct label_cost){ sums[label].amounts[MEASURE_PEAK].bytes,
						   sums[label].amounts[MEASURE_ALLOCATED].bytes };
	}
	AUTO_FREE uint32_t *order = order_labels(page->labels, rank);
	struct buffer *out = &page->out->pending;
	AUTO_BUFFER struct buffer text = { 0 };
	begin_table(out, "id=\"heap\"", "Share,At the peak,Allocated,Never freed,Blocks",
		    "Requested by,Module");
	for (size_t i = 0; i < MIN(count, (size_t)HEAP_ROWS) && rank[order[i]].total; i++) {
		const struct heap_amount *amounts = sums[order[i]].amounts;
		buffer_add_text(out, "<tr>");
		add_share(out, amounts[MEASURE_PEAK].bytes, heap->totals[MEASURE_PEAK].bytes,
			  false);
		for (size_t measure = MEASURE_PEAK; measure <= MEASURE_LEAKED; measure++) {
			text_add_bytes(&text, amounts[measure].bytes);
			add_number(out, &text);
		}
		text_add_count(&text, amounts[MEASURE_ALLOCATED].blocks);
		add_number(out, &text);
		end_function_row(out, &page->labels->list.items[order[i]]);
	}
}

struct error *page_write_heap(const struct page *page)
{
	if (!page->profile->kind->cost_is_ns ||
	    !recording_number(page->profile->rec, "allocations"))
		return NULL;
	AUTO(heap_release) struct heap heap = { 0 };
	struct error *err = heap_load(page->profile->file,
				      &(struct heap_query){ page->profile->filter }, &heap);
	if (err)
		return err;
	struct buffer *out = &page->out->pending;
	AUTO_BUFFER struct buffer hint = { 0 };
	buffer_add_text(&hint,
			"Bytes in use over the whole run. The peak, at the top of the chart, is ");
	text_add_bytes(&hint, heap.totals[MEASURE_PEAK].bytes);
	buffer_add_text(&hint, " after ");
	summary_add_time(&hint, heap.peak_ns);
	buffer_add_char(&hint, '.');
	page_begin_section(out, "", "Heap", buffer_text(&hint));
	buffer_add_text(out, "</div>");
	write_heap_chart(&heap, out);
	buffer_add_text(out, "<div class=\"scroll\">");
	write_heap_table(page, &heap);
	buffer_add_text(out, "</tbody></table></div></section>\n");
	return NULL;
}

struct error *page_write_counters(const struct page *page)
{
	if (page->profile->kind->scan)
		return NULL;
	AUTO_ARRAY struct counter_table table = { 0 };
	struct error *err = counter_table_load(page->profile->file, &table);
	struct buffer *out = &page->out->pending;
	AUTO_BUFFER struct buffer text = { 0 };
	page_begin_section(out, "", "Counters", "");
	buffer_add_text(out, "</div>");
	begin_table(out, "id=\"counters\"", "Value,Spread", "Counter,Remarks");
	array_for_each (row, &table) {
		buffer_add_text(out, "<tr>");
		if (row->runs)
			counter_add_value(&text, row->unit, row->value);
		else
			buffer_add_text(&text, "not counted");
		add_number(out, &text);
		if (row->runs > 1 && row->value > 0)
			buffer_format(&text, "±%.1f%%", 100 * row->spread / row->value);
		add_number(out, &text);
		add_cell(out, "place", row->name);
		if (row->info_unit)
			buffer_format(&text, "%.2f %s. ", row->info, row->info_unit);
		if (counter_is_scaled(row))
			buffer_format(&text, "An estimate, from %.0f%% of the time. ",
				      100 / row->scaling);
		buffer_add_text(&text, (row->runs ? row->description : row->obstacle) ?: "");
		add_cell(out, "name dim", buffer_text(&text));
		text.count = 0;
		buffer_add_text(out, "</tr>\n");
	}
	buffer_add_text(out, "</tbody></table></section>\n");
	return err;
}
