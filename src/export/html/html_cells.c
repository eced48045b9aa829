#include "export/html/html_cells.h"

#include "analysis/profile/summary.h"
#include "base/text.h"

void cell_add_text(struct buffer *out, const char *class_name, const char *text)
{
	buffer_format(out, "<td class=\"%s\">", class_name);
	text_add_xml(out, text);
	buffer_add_text(out, "</td>");
}

void cell_add_number(struct buffer *out, struct buffer *text)
{
	cell_add_text(out, "number", buffer_text(text));
	text->count = 0;
}

void cell_add_share(struct buffer *out, uint64_t part, uint64_t whole, bool is_bound)
{
	buffer_format(out, "<td class=\"number bar\" style=\"--share:%.1f%%\">",
		      100 * (double)part / (double)MAX(whole, 1));
	text_add_xml(out, bounded_percent_of(part, whole, is_bound).text);
	buffer_add_text(out, "</td>");
}

void table_begin(struct buffer *out, const char *attributes, const char *numbers, const char *texts)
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

void table_end_function_row(struct buffer *out, const struct label *label)
{
	cell_add_text(out, "name", label->name);
	cell_add_text(out, "module", label->module);
	buffer_add_text(out, "</tr>\n");
}

static int by_own_cost(const void *left, const void *right, void *context)
{
	const struct label_cost *a = (const struct label_cost *)context + *(const uint32_t *)left;
	const struct label_cost *b = (const struct label_cost *)context + *(const uint32_t *)right;
	return COMPARE(b->self, a->self) ?: COMPARE(b->total, a->total) ?: COMPARE(a, b);
}

// The labels, costliest first. Owned by the caller.
uint32_t *table_order_labels(const struct labels *labels, struct label_cost *costs)
{
	uint32_t *order = must_zalloc(labels->list.count, sizeof(*order));
	for (uint32_t i = 0; i < labels->list.count; i++)
		order[i] = i;
	qsort_r(order, labels->list.count, sizeof(*order), by_own_cost, costs);
	return order;
}
