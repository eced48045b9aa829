#include "export/html/html_heap.h"

#include <ctype.h>

#include "base/text.h"
#include "export/html/html_cells.h"

enum { CHART_HEIGHT = 100 };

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

static bool has_measure(const struct heap *heap, enum heap_measure measure)
{
	return measure == MEASURE_RETAINED ? heap->milestone != NULL : heap_knows(heap, measure);
}

// As in `sear memory`.
static enum heap_unit usual_unit(enum heap_measure measure)
{
	return measure == MEASURE_TEMPORARY ? HEAP_BLOCKS : HEAP_BYTES;
}

char *page_heap_key(enum heap_measure measure, enum heap_unit unit)
{
	return string_format(unit == usual_unit(measure) ? "%s" : "%s-%s",
			     heap_measure_names[measure], heap_unit_names[unit]);
}

// The caller owns it.
static char *title_of(enum heap_measure measure)
{
	char *title = string_copy(heap_measure_names[measure]);
	*title = (char)toupper(*title);
	return title;
}

static void write_total(const struct page *page, const struct heap *heap, enum heap_measure measure)
{
	const struct recording *rec = page->profile->rec;
	enum heap_unit unit = usual_unit(measure);
	AUTO_FREE uint64_t *costs = must_zalloc(page->labels->list.count, sizeof(*costs));
	uint32_t largest = 0;
	array_for_each (site, &heap->sites) {
		uint32_t label = label_of_location(rec, page->labels,
						   rec->stacks.items[site->stack].location);
		costs[label] += heap_amount_in(site->amounts[measure], unit);
		largest = costs[label] > costs[largest] ? label : largest;
	}
	struct buffer *out = &page->out->pending;
	AUTO_FREE char *title = title_of(measure);
	buffer_format(
		out,
		"<tr class=\"link\"><td><button class=\"plain\" data-shows=\"%s\">%s</button></td>",
		heap_measure_names[measure], title);
	AUTO_BUFFER struct buffer text = { 0 };
	text_add_bytes(&text, heap->totals[measure].bytes);
	cell_add_number(out, &text);
	text_add_count(&text, heap->totals[measure].blocks);
	cell_add_number(out, &text);
	if (costs[largest])
		buffer_format(
			&text, "%s of the %s: %s",
			percent_of(costs[largest], heap_amount_in(heap->totals[measure], unit))
				.text,
			heap_unit_names[unit], page->labels->list.items[largest].name);
	cell_add_text(out, "name", buffer_text(&text));
	buffer_add_text(out, "</tr>\n");
}

static void begin_heap_section(const struct heap *heap, struct buffer *out)
{
	AUTO_BUFFER struct buffer hint = { 0 };
	buffer_add_text(&hint,
			filter_chooses(&heap->filter)
				? "Bytes in use, of the blocks whose allocation passes the filter."
				: "Bytes in use over the whole run.");
	if (heap->only_stage)
		buffer_format(&hint, " All other figures are of the blocks of stage %td.",
			      heap->only_stage - heap->stages.items);
	buffer_add_text(&hint, " Click a row to explore it below.");
	page_begin_section(out, "", "Heap", buffer_text(&hint));
	buffer_add_text(out, "</div>");
}

struct error *page_write_heap(const struct page *page, const struct heap *heap)
{
	AUTO(heap_profile_release) struct heap_profile shown = { 0 };
	struct error *err =
		heap_profile_load(page->profile->file, heap, MEASURE_PEAK, HEAP_BYTES, &shown);
	if (err)
		return err;
	struct buffer *out = &page->out->pending;
	begin_heap_section(heap, out);
	// The head of a page that is all about the heap has said this already.
	if (!page->profile->file->heap) {
		AUTO(summary_release) struct summary summary = { 0 };
		shown.profile->kind->describe(shown.profile, &summary);
		page_add_facts(out, &summary, 0);
	}
	write_heap_chart(heap, out);
	buffer_add_text(
		out,
		"<table id=\"heap\"><thead><tr><th>Measure</th><th class=\"number\">Bytes</th><th class=\"number\">Blocks</th>"
		"<th>Largest part</th></tr></thead><tbody>\n");
	for (enum heap_measure measure = 0; measure < MEASURE_COUNT; measure++)
		if (has_measure(heap, measure))
			write_total(page, &shown.heap, measure);
	buffer_add_text(out, "</tbody></table></section>\n");
	return NULL;
}

static struct error *write_measure(struct page page, const struct heap *heap,
				   enum heap_measure measure, enum heap_unit unit)
{
	AUTO(heap_profile_release) struct heap_profile shown = { 0 };
	struct error *err = heap_profile_load(page.profile->file, heap, measure, unit, &shown);
	if (err)
		return err;
	AUTO_FREE struct label_cost *costs = label_costs_make(shown.profile, page.labels);
	AUTO_FREE char *name = title_of(measure);
	AUTO_FREE char *title = string_format("%s %s", name, heap_unit_names[unit]);
	AUTO_FREE char *key = page_heap_key(measure, unit);
	const struct heap *first = page.profile->file->heap;
	page.is_further = !first || first->shown != measure || first->unit != unit;
	page.profile = shown.profile;
	page.costs = costs;
	return page_write_metric(&page, key, title);
}

struct error *page_write_heap_metrics(const struct page *first, const struct heap *heap)
{
	AUTO(page_code_release) struct page_code code = { 0 };
	struct page page = *first;
	page_code_make(&page, "heap-code", &code);
	page.code = &code;
	struct error *err = NULL;
	for (enum heap_measure measure = 0; measure < MEASURE_COUNT; measure++)
		for (enum heap_unit unit = 0; !err && unit < HEAP_UNITS; unit++)
			err = has_measure(heap, measure) ? write_measure(page, heap, measure, unit)
							 : NULL;
	if (!err)
		page_write_code(&page);
	return err;
}

// Stacks with the same lines share a node.
void page_add_heap_stacks(const struct page *page, const struct page_data *data)
{
	const struct heap *heap = page->profile->file->heap;
	AUTO(tree_release) struct tree tree = { 0 };
	AUTO_FREE uint32_t *node_of_stack = NULL;
	tree_top_down(page->profile, &page->code->lines, false, &tree, &node_of_stack);
	AUTO_FREE struct heap_amount *amounts = must_zalloc(tree.nodes.count, sizeof(*amounts));
	array_for_each (site, &heap->sites) {
		amounts[node_of_stack[site->stack]].bytes += site->amounts[heap->shown].bytes;
		amounts[node_of_stack[site->stack]].blocks += site->amounts[heap->shown].blocks;
	}
	AUTO_ARRAY struct node_order order = { 0 };
	packed_order_nodes(&tree, &order);
	const struct packed_node *nodes = order.items;
	PACK_COLUMN(data->numbers, "stackLines", order.count, tree.nodes.items[nodes[i].id].label);
	PACK_COLUMN(data->numbers, "stackRises", order.count, nodes[i].rise);
	PACK_COLUMN(data->numbers, "stackCosts", order.count, tree.nodes.items[nodes[i].id].self);
	PACK_COLUMN(data->numbers, "stackBytes", order.count, amounts[nodes[i].id].bytes);
	PACK_COLUMN(data->numbers, "stackBlocks", order.count, amounts[nodes[i].id].blocks);
}
