// The HTML report: one self-contained page, whose Content Security Policy forbids every request.
#include "base/text.h"
#include "export/html/html_page.h"
#include "export/roofline_chart.h"

enum { MAX_TITLE_WIDTH = 100 };

void page_begin_section(struct buffer *out, const char *attributes, const char *title,
			const char *hint)
{
	buffer_format(out, "<section %s><div class=\"tools\"><h2>%s</h2><span class=\"hint\">",
		      attributes, title);
	text_add_xml(out, hint);
	buffer_add_text(out, "</span>");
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
	buffer_add_text(out, "</h1>\n<dl>");
	for (size_t i = 1; i < summary->count; i++) {
		if (summary->items[i].is_note)
			continue;
		buffer_format(out, "<div><dt>%s</dt><dd>", summary->items[i].label);
		text_add_xml(out, summary->items[i].text);
		buffer_add_text(out, "</dd></div>\n");
	}
	buffer_add_text(out, "</dl>\n");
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
	page_begin_section(out, "class=\"needs-script\"", "Timeline",
			   "Drag to choose a range, or click a thread's name.");
	buffer_add_text(
		out,
		"<span id=\"chosen\" role=\"status\"></span>"
		"<label>From <input id=\"from\" type=\"number\"></label><label>to <input id=\"to\" type=\"number\"> ms</label></div>\n"
		"<div class=\"timeline\"><div id=\"ticks\"></div><div id=\"threads\"></div>"
		"<div id=\"lanes\"><div id=\"before\"></div><div id=\"after\"></div></div></div></section>\n");
}

static void write_flame_graph(const struct page *page, struct buffer *out)
{
	const char *caveat = page->diff && diff_lacks_callers(page->diff)
				     ? FLAT_DIFF_CAVEAT
				     : summary_tree_caveat(page->profile);
	AUTO_FREE char *hint =
		string_format("Click to zoom. %s%s%s%s",
			      page->diff ? "Widths are the larger of old and new. " : "",
			      caveat ?: "", caveat && page->wrappers.is_left_out ? " " : "",
			      page->wrappers.is_left_out ? WRAPPERS_CAVEAT : "");
	page_begin_section(out, "class=\"needs-script\"", "Flame graph", hint);
	buffer_add_text(
		out,
		"<span id=\"matched\" role=\"status\"></span>"
		"<input id=\"search\" type=\"search\" placeholder=\"Search (/)\" aria-label=\"Search functions\">"
		"<label><input id=\"invert\" type=\"checkbox\"> Invert (i)</label><button id=\"reset\">Reset (Esc)</button></div>\n"
		"<p class=\"status\" role=\"status\"><span id=\"box-cost\"></span><span id=\"box-name\"></span></p>"
		"<div id=\"graph\" tabindex=\"0\" role=\"application\" aria-label=\"Flame graph. Arrows move, Enter zooms.\"></div>"
		"<div id=\"legend\"></div></section>\n");
}

static void write_functions(const struct page *page, struct buffer *out)
{
	const char *hint = "Self is a function's own code; Total includes what it calls.";
	if (page->diff)
		hint = page->diff->has_noise
			       ? "Changes in brackets are within the sampling noise."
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
		"<button id=\"more\" hidden>Show more</button></div>"
		"<aside id=\"detail\" class=\"needs-script\" tabindex=\"-1\"></aside></div></section>\n");
}

static struct error *write_roofline(const struct page *page)
{
	struct buffer *out = &page->out->pending;
	AUTO(roofline_release) struct roofline roofline;
	struct error *err = roofline_load(page->profile, &roofline);
	page_begin_section(
		out, "id=\"roofline\"", "Roofline",
		"Each loop under this machine's limits. The rest of the page shows the samples.");
	buffer_add_text(out, "</div><div style=\"overflow-x:auto\">");
	roofline_add_chart(&roofline, out);
	buffer_add_text(out, "</div></section>\n");
	return err;
}

static struct error *write_page(struct page *page, const struct summary *summary)
{
	static struct error *(*const further_sections[])(const struct page *) = {
		page_write_counters,
		page_write_heap,
		page_write_lines,
		page_write_threads,
	};
	struct buffer *out = &page->out->pending;
	AUTO_FREE struct label_cost *costs = label_costs_make(page->profile, page->labels);
	page->costs = costs;
	if (page->diff)
		diff_find_wrappers(page->diff, &page->wrappers);
	else
		wrappers_find(page->profile, page->labels, &page->wrappers);
	bool has_costs = page->profile->total || (page->diff && page->diff->total.cost[OLD]);
	write_head(page, summary, out);
	struct error *err =
		page->profile->kind->detail == DETAIL_LOOPS ? write_roofline(page) : NULL;
	if (has_costs && page->profile->has_time && !page->diff)
		write_timeline(out);
	if (has_costs) {
		write_flame_graph(page, out);
		write_functions(page, out);
	} else if (page->profile->kind->has_stacks) {
		buffer_add_text(
			out,
			"<section><h2>Nothing to show</h2><p>The recording is empty, or nothing in it passes the filters.</p></section>\n");
	}
	for (size_t i = 0; !err && !page->diff && i < COUNT_OF(further_sections); i++)
		err = further_sections[i](page);
	buffer_add_text(out, "</main><footer>Made by sear " SEAR_VERSION
			     ". This file is complete in itself, and makes no request.</footer>\n");
	if (!err && has_costs) {
		err = page_write_data(page);
		page_add_script(out);
	}
	buffer_add_text(out, "</body></html>\n");
	wrappers_release(&page->wrappers);
	return err;
}

struct error *html_write(struct export_job *job)
{
	AUTO(summary_release) struct summary summary = { 0 };
	summary_make(job->profile, &summary);
	return write_page(
		&(struct page){ job->profile, &job->labels, job->options, .out = job->out },
		&summary);
}

struct error *html_write_diff(const struct diff *diff, struct output *out)
{
	AUTO(summary_release) struct summary summary = { 0 };
	diff_summarize(diff, &summary);
	return write_page(&(struct page){ diff->profiles[NEW], &diff->matching.labels[NEW],
					  .diff = diff, .out = out },
			  &summary);
}
