// The page's section on a roofline: the table of its loops, and its chart.
#include "analysis/roofline/loop_cells.h"
#include "base/text.h"
#include "export/html/html_cells.h"
#include "export/html/html_page.h"
#include "export/roofline_chart.h"

#define LISTED_PERCENT 0.5

static void write_loop(const struct roofline *roofline, const struct loop_row *loop,
		       struct buffer *out)
{
	buffer_format(out, "<tr class=\"link\" data-loop=\"%s\" data-module=\"", loop->number);
	text_add_xml(out, loop->module);
	buffer_add_text(out, "\" data-file=\"");
	text_add_xml(out, path_base_name(loop->file));
	buffer_format(out, "\"><td class=\"number\">%s</td>", loop->number);
	AUTO_BUFFER struct buffer text = { 0 };
	for (enum loop_cell cell = 0; cell < LOOP_CELLS; cell++) {
		loop_add_cell(loop, cell, &text);
		cell_add_number(out, &text);
	}
	buffer_format(out,
		      "<td class=\"name\" style=\"--depth:%u\"><button class=\"plain\" title=\"",
		      loop->depth);
	text_add_xml(out, loop->name);
	buffer_add_text(out, "\">");
	text_add_xml(out, loop->name);
	buffer_add_text(out, "</button> <span class=\"dim\">");
	loop_add_place(loop, &text);
	text_add_xml(out, buffer_text(&text));
	buffer_add_text(out, "</span><span class=\"why\">");
	AUTO_FREE char *verdict = loop->is_main_part
					  ? string_copy("nearly all of the loop around it")
					  : loop_verdict(roofline, loop);
	text_add_xml(out, verdict);
	buffer_add_text(out, "</span></td></tr>\n");
}

static void write_table(const struct roofline *roofline, bool of_small, struct buffer *out)
{
	static const char *const titles[] = { "#", LOOP_CELL_TITLES };
	AUTO_BUFFER struct buffer numbers = { 0 };
	for (size_t i = 0; i < COUNT_OF(titles); i++)
		buffer_format(&numbers, "%s%s", i ? "," : "", titles[i]);
	buffer_add_text(out, "<div class=\"scroll\">");
	table_begin(out, of_small ? "id=\"small-loops\"" : "id=\"loops\"", buffer_text(&numbers),
		    "Loop");
	array_for_each (loop, &roofline->all)
		if (loop_reaches(roofline, *loop, LISTED_PERCENT) != of_small)
			write_loop(roofline, *loop, out);
	buffer_add_text(out, "</tbody></table></div>\n");
}

static void write_small_loops(const struct roofline *roofline, struct buffer *out)
{
	uint64_t count = 0;
	uint64_t ns = 0;
	// The time of a loop includes that of its inner loops, which follow it.
	uint32_t counted_depth = UINT32_MAX;
	array_for_each (entry, &roofline->all) {
		const struct loop_row *loop = *entry;
		bool is_small = !loop_reaches(roofline, loop, LISTED_PERCENT);
		count += is_small;
		if (loop->depth > counted_depth)
			continue;
		counted_depth = is_small ? loop->depth : UINT32_MAX;
		ns += is_small ? loop->values[LOOP_ELAPSED_NS] : 0;
	}
	if (!count)
		return;
	buffer_add_text(out, "<details class=\"rest\"><summary>");
	summary_add_counted(out, count, "small loop", "small loops");
	buffer_add_text(out, " more, counting inner ones, with ");
	if (ns)
		summary_add_time(out, ns);
	else
		buffer_add_text(out, "no samples");
	buffer_add_text(out, "</summary>");
	write_table(roofline, true, out);
	buffer_add_text(out, "</details>\n");
}

struct error *page_write_loops(const struct page *page)
{
	if (page->profile->kind->detail != DETAIL_LOOPS)
		return NULL;
	struct buffer *out = &page->out->pending;
	AUTO(roofline_release) struct roofline roofline;
	struct error *err = roofline_load(page->profile, &roofline);
	if (err)
		return err;
	AUTO_FREE char *hint = string_format(
		"The slowest loops first. Click one to find it in the chart. The rest of the page shows the samples%s.",
		filter_chooses(&page->profile->filter) ? ", and the filter applies only to those"
						       : "");
	page_begin_section(out, "id=\"roofline\"", "Roofline", hint);
	buffer_add_text(out, "</div>");
	write_table(&roofline, false, out);
	write_small_loops(&roofline, out);
	buffer_add_text(out, "<div class=\"plot\">");
	roofline_add_plot(&roofline, out);
	buffer_add_text(out, "</div></section>\n");
	return NULL;
}
