#include "export/html/html_heap.h"

#include <ctype.h>

#include "analysis/profile/categories.h"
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

static bool has_measure(const struct heap *heap, enum heap_measure measure)
{
	return measure != MEASURE_RETAINED || heap->milestone;
}

// The caller owns it.
static char *title_of(enum heap_measure measure)
{
	char *title = string_copy(heap_measure_names[measure]);
	*title = (char)toupper(*title);
	return title;
}

static void write_total(const struct page *page, const struct heap *heap,
			const uint32_t *requesters, enum heap_measure measure)
{
	AUTO_FREE uint64_t *bytes = must_zalloc(page->labels->list.count, sizeof(*bytes));
	uint32_t largest = 0;
	for (size_t i = 0; i < heap->sites.count; i++) {
		bytes[requesters[i]] += heap->sites.items[i].amounts[measure].bytes;
		largest = bytes[requesters[i]] > bytes[largest] ? requesters[i] : largest;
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
	cell_add_share(out, bytes[largest], heap->totals[measure].bytes, false);
	cell_add_text(out, "name", bytes[largest] ? page->labels->list.items[largest].name : "");
	buffer_add_text(out, "</tr>\n");
}

void page_write_heap(const struct page *page, const struct heap *heap)
{
	struct buffer *out = &page->out->pending;
	AUTO_BUFFER struct buffer hint = { 0 };
	buffer_add_text(&hint,
			filter_chooses(&heap->filter)
				? "Bytes in use, of the blocks whose allocation passes the filter."
				: "Bytes in use over the whole run.");
	if (heap->only_stage)
		buffer_format(&hint, " All other figures are of the blocks of stage %td.",
			      heap->only_stage - heap->stages.items);
	buffer_add_text(&hint, " The peak, at the top of the chart, came after ");
	text_add_duration(&hint, heap->peak_ns);
	buffer_add_text(&hint, ". Click a row to explore it below.");
	page_begin_section(out, "", "Heap", buffer_text(&hint));
	buffer_add_text(out, "</div>");
	write_heap_chart(heap, out);
	buffer_add_text(
		out,
		"<table id=\"heap\"><thead><tr><th>Measure</th><th class=\"number\">Bytes</th><th class=\"number\">Blocks</th>"
		"<th class=\"number\">Share</th><th>Largest requester</th></tr></thead><tbody>\n");
	AUTO_FREE uint8_t *categories = categorize_functions(page->profile->rec);
	AUTO_FREE uint32_t *requesters = must_zalloc(heap->sites.count, sizeof(*requesters));
	for (size_t i = 0; i < heap->sites.count; i++)
		requesters[i] = requester_of(page, categories, heap->sites.items[i].stack);
	for (enum heap_measure measure = 0; measure < MEASURE_COUNT; measure++)
		if (has_measure(heap, measure))
			write_total(page, heap, requesters, measure);
	buffer_add_text(out, "</tbody></table></section>\n");
}

struct error *heap_profile_load(const struct recording_file *file, const struct heap *heap,
				enum heap_measure measure, struct heap_profile *out)
{
	*out = (struct heap_profile){ *file, *heap, file->rec->facts.count };
	heap_become_recording(&out->heap, measure, &out->file);
	// The heap has already chosen its blocks, so only the choice of frames is left to apply.
	struct filter filter = { .hide = heap->filter.hide,
				 .hides_inlined = heap->filter.hides_inlined,
				 .shows_wrappers = heap->filter.shows_wrappers };
	return profile_load(&out->file, &filter, &out->profile);
}

void heap_profile_release(struct heap_profile *shown)
{
	profile_free(shown->profile);
	if (shown->file.rec)
		shown->file.rec->facts.count = shown->fact_count;
}

struct error *page_write_heap_metrics(const struct page *first, const struct heap *heap)
{
	AUTO(page_code_release) struct page_code code = { 0 };
	struct page page = *first;
	page_code_make(&page, "heap-code", &code);
	page.code = &code;
	for (enum heap_measure measure = 0; measure < MEASURE_COUNT; measure++) {
		if (!has_measure(heap, measure))
			continue;
		AUTO(heap_profile_release) struct heap_profile shown = { 0 };
		struct error *err = heap_profile_load(first->profile->file, heap, measure, &shown);
		if (err)
			return err;
		AUTO_FREE struct label_cost *costs = label_costs_make(shown.profile, page.labels);
		AUTO_FREE char *name = title_of(measure);
		AUTO_FREE char *title = string_format("%s bytes", name);
		struct page of_measure = page;
		of_measure.profile = shown.profile;
		of_measure.costs = costs;
		of_measure.is_further = !first->profile->file->heap;
		err = page_write_metric(&of_measure, heap_measure_names[measure], title);
		if (err)
			return err;
	}
	page_write_code(&page);
	return NULL;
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
