// The HTML report: one self-contained page, whose Content Security Policy forbids every request.
#include "base/text.h"
#include "export/html/html_heap.h"

enum { MAX_TITLE_WIDTH = 100 };

void page_begin_section(struct buffer *out, const char *attributes, const char *title,
			const char *hint)
{
	buffer_format(out, "<section %s><div class=\"tools\"><h2>%s</h2><span class=\"hint\">",
		      attributes, title);
	text_add_xml(out, hint);
	buffer_add_text(out, "</span>");
}

void page_add_facts(struct buffer *out, const struct summary *summary, size_t first)
{
	buffer_add_text(out, "<dl>");
	for (size_t i = first; i < summary->count; i++) {
		// Which measure of the heap is shown changes as the page is read.
		if (summary->items[i].is_note || text_equal(summary->items[i].label, "Shown"))
			continue;
		buffer_format(out, "<div><dt>%s</dt><dd>", summary->items[i].label);
		text_add_xml(out, summary->items[i].text);
		buffer_add_text(out, "</dd></div>\n");
	}
	buffer_add_text(out, "</dl>\n");
}

static void write_head(const struct page *page, const struct summary *summary, struct buffer *out)
{
	AUTO_BUFFER struct buffer title = { 0 };
	text_add_fitted(&title, summary->items[0].text, MAX_TITLE_WIDTH);
	buffer_add_text(
		out,
		"<!doctype html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
		"<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
		"<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; img-src data:; "
		"style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n"
		"<link rel=\"icon\" href=\"data:,\">\n<title>");
	text_add_xml(out, buffer_text(&title));
	buffer_add_text(out, " · sear</title>\n");
	page_add_style(out);
	buffer_format(out, "</head><body><header><p class=\"brand\">sear · %s</p><h1>",
		      page->diff ? "diff" : page->profile->kind->name);
	text_add_xml(out, summary->items[0].text);
	buffer_add_text(out, "</h1>\n");
	page_add_facts(out, summary, 1);
	array_for_each (line, summary) {
		if (!line->is_note)
			continue;
		buffer_add_text(out, "<p class=\"note\">");
		text_add_xml(out, line->text);
		buffer_add_text(out, "</p>\n");
	}
	buffer_add_text(out, "</header><main>\n");
}

static void write_timeline(struct buffer *out)
{
	page_begin_section(out, "id=\"timeline\" class=\"needs-script\"", "Timeline",
			   "Drag to choose a range, or click a thread's name.");
	buffer_add_text(
		out,
		"<span id=\"lane-legend\" class=\"legend\"><span><i class=\"running\"></i>Running</span><span><i class=\"waiting\"></i>Waiting</span></span>"
		"<span id=\"chosen\" role=\"status\"></span>"
		"<span><label>From <input id=\"from\" type=\"number\"></label> <label>to <input id=\"to\" type=\"number\"> ms</label></span></div>\n"
		"<div class=\"timeline\"><div id=\"ticks\"></div><div id=\"threads\"></div>"
		"<div id=\"lanes\"><div id=\"before\"></div><div id=\"after\"></div></div></div></section>\n");
	page_begin_section(out, "id=\"calls\" class=\"needs-script\"", "Calls",
			   "Each call at its time, below its caller. Click to zoom.");
	buffer_add_text(
		out,
		"<button id=\"calls-out\">Zoom out</button></div>\n"
		"<p class=\"status\" role=\"status\"><span id=\"call-time\"></span><span id=\"call-name\"></span></p>"
		"<div id=\"call-axis\" class=\"axis\"></div><div id=\"call-rows\"></div><p id=\"calls-left-out\" class=\"dim\"></p></section>\n");
}

static void write_flame_graph(const char *first_metric, struct buffer *out)
{
	buffer_add_text(out,
			"<div id=\"first-tables\"></div>\n"
			"<section class=\"needs-script\"><div class=\"tools\"><h2>Flame graph</h2>"
			"<select id=\"metric\" aria-label=\"Metric\" data-first=\"");
	text_add_xml(out, first_metric);
	buffer_add_text(
		out,
		"\"></select>"
		"<label><input id=\"invert\" type=\"checkbox\"> Invert (i)</label>"
		"<label><input id=\"hideInline\" type=\"checkbox\"> Hide inline frames</label>"
		"<label><input id=\"hideLibrary\" type=\"checkbox\"> Hide standard library</label>"
		"<label title=\"Lean's wrappers around closure calls\"><input id=\"showWrappers\" type=\"checkbox\"> Show wrappers</label>"
		"<span id=\"matched\" role=\"status\"></span>"
		"<input id=\"search\" type=\"search\" placeholder=\"Search (/)\" title=\"Text, or /a regular expression/\" aria-label=\"Search functions\">"
		"<button id=\"reset\">Reset (Esc)</button></div>\n<p id=\"graph-hint\" class=\"hint\"></p>"
		"<p class=\"status\" role=\"status\"><span id=\"box-cost\"></span><span id=\"box-name\"></span></p>"
		"<div id=\"graph\" tabindex=\"0\" role=\"application\" aria-label=\"Flame graph. Arrows move, Enter zooms.\"></div>"
		"<div id=\"legend\" class=\"legend\"></div></section>\n");
}

static void write_functions(const struct page *page, struct buffer *out)
{
	const char *hint = "Self is a function's own code; Total includes what it calls.";
	if (page->diff)
		hint = page->diff->has_noise ? "Changes in brackets are within the sampling noise."
		       : page->diff->table_error
			       ? "Changes in brackets are within the estimate's error."
			       : "The change in each function's own cost, and in its total.";
	else if (page->profile->totals_by_edges)
		hint = "Self is a function's own code; Total includes what it calls. ≤ marks an upper bound.";
	page_begin_section(out, "", "Functions", hint);
	buffer_add_text(
		out,
		"<span id=\"function-count\" class=\"dim\"></span></div>\n<div class=\"split\"><div class=\"scroll\">");
	page_write_function_table(page);
	buffer_add_text(
		out,
		"</div><aside id=\"detail\" class=\"needs-script\" tabindex=\"0\" aria-label=\"The chosen function\"></aside>"
		"<div id=\"more\"></div></div></section>\n");
}

static bool has_costs(const struct page *page)
{
	return page->profile->total || (page->diff && page->diff->total.cost[OLD]);
}

static struct error *write_costs(const struct page *page, const struct heap *heap)
{
	struct buffer *out = &page->out->pending;
	bool is_of_heap = heap && page->profile->file->heap;
	write_timeline(out);
	AUTO_FREE char *first_metric = is_of_heap ? page_heap_key(heap->shown, heap->unit) : NULL;
	write_flame_graph(first_metric ?: "", out);
	write_functions(page, out);
	buffer_add_text(out, "<div id=\"further-tables\">");
	struct error *err = page_write_lines(page);
	buffer_add_text(out, "</div>\n");
	if (!err && !is_of_heap)
		err = page_write_own_metrics(page);
	if (!err && heap)
		err = page_write_heap_metrics(page, heap);
	page_add_script(out);
	return err;
}

// `heap` may be NULL.
static struct error *write_page(struct page *page, const struct summary *summary,
				const struct heap *heap)
{
	struct buffer *out = &page->out->pending;
	AUTO_FREE struct label_cost *costs = label_costs_make(page->profile, page->labels);
	page->costs = costs;
	write_head(page, summary, out);
	struct error *err = page->diff ? NULL : page_write_loops(page) ?: page_write_counters(page);
	if (!err && heap)
		err = page_write_heap(page, heap);
	if (!err && (has_costs(page) || (heap && heap->sites.count)))
		err = write_costs(page, heap);
	else if (page->profile->kind->has_stacks)
		buffer_add_text(
			out,
			"<section><h2>Nothing to show</h2><p>The recording is empty, or nothing in it passes the filters.</p></section>\n");
	buffer_add_text(out, "</main><footer>Made by sear " SEAR_VERSION
			     ". This file is complete in itself, and makes no request.</footer>\n"
			     "</body></html>\n");
	return err;
}

// Takes `trouble`, which says why the heap is missing, or is NULL.
static struct error *write_profile(const struct export_job *job, const struct profile *profile,
				   const struct heap *heap, char *trouble)
{
	AUTO(summary_release) struct summary summary = { 0 };
	AUTO(labels_release) struct labels labels = { 0 };
	labels_make(profile->rec, BY_FUNCTION, job->options->names, &labels);
	summary_make(profile, &summary);
	summary_add_filter(heap ? &heap->filter : &profile->filter, &summary);
	summary_add(&summary, "Note", trouble);
	return write_page(&(struct page){ profile, &labels, job->options, .out = job->out },
			  &summary, heap);
}

struct error *html_write(struct export_job *job)
{
	const struct profile *profile = job->profile;
	if (job->file->heap || !recording_number(job->rec, FACT_ALLOCATIONS))
		return write_profile(job, profile, job->file->heap, NULL);
	AUTO(heap_release) struct heap heap = { 0 };
	struct error *err = heap_load(job->file, &(struct heap_query){ profile->filter }, &heap);
	if (err) {
		char *trouble = string_format("The heap is left out: %s.", err->message);
		error_free(err);
		return write_profile(job, profile, NULL, trouble);
	}
	if (profile->total)
		return write_profile(job, profile, &heap, NULL);
	// No function was traced, so the heap is all that there is to show.
	AUTO(heap_profile_release) struct heap_profile peak = { 0 };
	return heap_profile_load(job->file, &heap, MEASURE_PEAK, HEAP_BYTES, &peak)
		       ?: write_profile(job, peak.profile, &peak.heap, NULL);
}

struct error *html_write_diff(const struct diff *diff, struct output *out)
{
	AUTO(summary_release) struct summary summary = { 0 };
	diff_summarize(diff, &summary);
	const struct heap *heap = diff->profiles[NEW]->file->heap;
	summary_add_filter(heap ? &heap->filter : &diff->profiles[NEW]->filter, &summary);
	return write_page(&(struct page){ diff->profiles[NEW], &diff->matching.labels[NEW],
					  .diff = diff, .out = out },
			  &summary, NULL);
}
