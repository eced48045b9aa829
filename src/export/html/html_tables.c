// The tables of the page that need no script.
#include <inttypes.h>

#include "analysis/kinds/counter_table.h"
#include "analysis/profile/report.h"
#include "base/text.h"
#include "export/html/html_cells.h"
#include "export/html/html_page.h"

enum { FUNCTION_ROWS = 100, LINE_ROWS = 40 };

static void begin_cost_table(const struct page *page, const char *attributes, const char *texts)
{
	AUTO_FREE char *numbers = string_format("Self,Total,%s", page->profile->kind->title);
	table_begin(&page->out->pending, attributes, numbers, texts);
}

static void begin_cost_row(const struct page *page, const struct label_cost *cost)
{
	struct buffer *out = &page->out->pending;
	AUTO_BUFFER struct buffer text = { 0 };
	buffer_add_text(out, "<tr>");
	cell_add_share(out, cost->self, page->profile->total, false);
	if (cost->lacks_total)
		cell_add_text(out, "number", "?");
	else
		cell_add_share(out, cost->total, page->profile->total, cost->is_bound);
	kind_add_cost(page->profile->kind, &text, cost->self);
	cell_add_number(out, &text);
}

static void write_changed_functions(const struct diff *diff, struct buffer *out)
{
	AUTO_BUFFER struct buffer text = { 0 };
	table_begin(out, "id=\"functions\"", "Self,%,Old,New", "Function,Module");
	for (size_t i = 0; i < MIN(diff->rows.count, (size_t)FUNCTION_ROWS); i++) {
		const struct change *change = &diff->rows.items[i].self;
		bool is_noise = change_size(change) && !change_is_real(change);
		buffer_add_text(out, "<tr>");
		buffer_repeat(&text, '(', is_noise);
		diff_add_change(diff, change, &text);
		buffer_repeat(&text, ')', is_noise);
		cell_add_number(out, &text);
		buffer_repeat(&text, '(', is_noise);
		diff_add_percent(change, &text);
		buffer_repeat(&text, ')', is_noise);
		cell_add_number(out, &text);
		for (enum side side = OLD; side < SIDES; side++) {
			kind_add_cost(diff->profiles[side]->kind, &text, change->cost[side]);
			cell_add_number(out, &text);
		}
		table_end_function_row(out, diff->rows.items[i].label);
	}
}

void page_write_function_table(const struct page *page)
{
	struct buffer *out = &page->out->pending;
	if (page->diff) {
		write_changed_functions(page->diff, out);
	} else {
		AUTO_FREE uint32_t *order = table_order_labels(page->labels, page->costs);
		begin_cost_table(page, "id=\"functions\"", "Function,Module");
		for (size_t i = 0; i < MIN(page->labels->list.count, (size_t)FUNCTION_ROWS) &&
				   page->costs[order[i]].total;
		     i++) {
			begin_cost_row(page, &page->costs[order[i]]);
			table_end_function_row(out, &page->labels->list.items[order[i]]);
		}
	}
	buffer_add_text(out, "</tbody></table>");
}

static void add_source_cell(const struct page *page, const struct label *label)
{
	AUTO(source_text_release) struct source_text source = { 0 };
	source_text_load(page->profile->rec, page->options->sources, label->file, &source);
	const char *problem = page_source_problem(&source);
	AUTO_FREE char *text = problem ? NULL : page_source_line(&source, label->line);
	cell_add_text(&page->out->pending, problem ? "code dim" : "code", problem ?: text);
}

struct error *page_write_lines(const struct page *page)
{
	const struct profile *profile = page->profile;
	if (page->diff || !profile->total || profile->lacks_lines || profile->kind->cost_is_ns)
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
			page_begin_section(out, "", "Hot lines",
					   "The hottest. With scripts on, the page has them all.");
			buffer_add_text(out, "</div><div class=\"scroll\">");
			begin_cost_table(page,
					 with_code ? "id=\"lines\" class=\"with-code\""
						   : "id=\"lines\"",
					 with_code ? "Line,Source,Function" : "Line,Function");
		}
		AUTO_FREE char *place =
			string_format("%s:%u", path_base_name(row->label->file), row->label->line);
		begin_cost_row(page, &row->cost);
		cell_add_text(out, "place", place);
		if (with_code)
			add_source_cell(page, row->label);
		cell_add_text(out, "name dim", row->label->name);
		buffer_add_text(out, "</tr>\n");
	}
	buffer_add_text(out, listed ? "</tbody></table></div></section>\n" : "");
	return err;
}

struct error *page_write_counters(const struct page *page)
{
	if (page->profile->kind->has_stacks)
		return NULL;
	AUTO_ARRAY struct counter_table table = { 0 };
	struct error *err = counter_table_load(page->profile->file, &table);
	struct buffer *out = &page->out->pending;
	AUTO_BUFFER struct buffer text = { 0 };
	page_begin_section(out, "", "Counters", "");
	buffer_add_text(out, "</div>");
	table_begin(out, "id=\"counters\"", "Value,Spread", "Counter,Remarks");
	array_for_each (row, &table) {
		buffer_add_text(out, "<tr>");
		if (row->runs)
			counter_add_value(&text, row->unit, row->value);
		else
			buffer_add_text(&text, "not counted");
		cell_add_number(out, &text);
		if (row->runs > 1 && row->value > 0)
			buffer_format(&text, "±%.1f%%", 100 * row->spread / row->value);
		cell_add_number(out, &text);
		cell_add_text(out, "place", row->name);
		if (row->info_unit)
			buffer_format(&text, "%.2f %s. ", row->info, row->info_unit);
		if (counter_is_scaled(row))
			buffer_format(&text, "An estimate, from %.0f%% of the time. ",
				      100 / row->scaling);
		buffer_add_text(&text, (row->runs ? row->description : row->obstacle) ?: "");
		cell_add_text(out, "name dim", buffer_text(&text));
		text.count = 0;
		buffer_add_text(out, "</tr>\n");
	}
	buffer_add_text(out, "</tbody></table></section>\n");
	return err;
}
