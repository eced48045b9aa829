// The page's section on the heap: its course over time, and who asked for it.
#include "analysis/kinds/heap.h"
#include "analysis/profile/categories.h"
#include "base/text.h"
#include "export/html/html_cells.h"
#include "export/html/html_page.h"

enum { HEAP_ROWS = 20, CHART_HEIGHT = 100 };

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
	AUTO_FREE uint32_t *order = table_order_labels(page->labels, rank);
	struct buffer *out = &page->out->pending;
	AUTO_BUFFER struct buffer text = { 0 };
	table_begin(out, "id=\"heap\"", "Share,At the peak,Allocated,Never freed,Blocks",
		    "Requested by,Module");
	for (size_t i = 0; i < MIN(count, (size_t)HEAP_ROWS) && rank[order[i]].total; i++) {
		const struct heap_amount *amounts = sums[order[i]].amounts;
		buffer_add_text(out, "<tr>");
		cell_add_share(out, amounts[MEASURE_PEAK].bytes, heap->totals[MEASURE_PEAK].bytes,
			       false);
		for (size_t measure = MEASURE_PEAK; measure <= MEASURE_LEAKED; measure++) {
			text_add_bytes(&text, amounts[measure].bytes);
			cell_add_number(out, &text);
		}
		text_add_count(&text, amounts[MEASURE_ALLOCATED].blocks);
		cell_add_number(out, &text);
		table_end_function_row(out, &page->labels->list.items[order[i]]);
	}
}

struct error *page_write_heap(const struct page *page)
{
	if (!page->profile->kind->cost_is_ns ||
	    !recording_number(page->profile->rec, FACT_ALLOCATIONS))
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
