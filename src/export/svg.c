// A flame graph with its roots at the top. It is complete without its script, which adds zoom and
// search. Widths are percentages, so it fills any window.
#include <inttypes.h>

#include "analysis/kinds/heap.h"
#include "analysis/profile/categories.h"
#include "analysis/profile/summary.h"
#include "analysis/profile/tree.h"
#include "base/text.h"
#include "export/export.h"
#include "export/filter_summary.h"
#include "export/packed.h"

// web/flamegraph.js and what it uses, put here by the assembler.
extern const char flamegraph_script[];
__asm__(".pushsection .rodata\n"
	"flamegraph_script: .incbin \"" SEAR_WEB_FOLDER "/packed.js\"\n"
	".incbin \"" SEAR_WEB_FOLDER "/percent.js\"\n"
	".incbin \"" SEAR_WEB_FOLDER "/search.js\"\n"
	".incbin \"" SEAR_WEB_FOLDER "/flamegraph.js\"\n"
	".byte 0\n"
	".popsection");

enum {
	ROW_HEIGHT = 18,
	LINE_HEIGHT = 17,
	MARGIN = 12,
	MAX_BOXES = 40000,
	MAX_HEAD_LINES = 20,
	MAX_HEAD_COLUMNS = 170,
	MAX_LEGEND_COLUMNS = 120
};
// No box is narrower than this part of the total.
enum { FINEST_DIVISION = 10000 };

struct box {
	uint32_t node, depth;
	uint64_t start;
	uint8_t category;
};

struct graph {
	const struct profile *profile;
	const struct labels *labels;
	const struct diff *diff; // or NULL
	struct change *changes;	 // by node, for a diff
	struct summary summary;
	struct wrappers wrappers;
	struct tree tree;
	ARRAY(struct box) boxes;
	uint32_t depth;
	bool uses_category[CATEGORY_COUNT];
	uint64_t least_cost;
	uint64_t cost_left_out;
};

static void choose_least_cost(struct graph *graph)
{
	for (graph->least_cost = graph->tree.nodes.items[0].total / FINEST_DIVISION + 1;;
	     graph->least_cost *= 2) {
		size_t count = 0;
		array_for_each (node, &graph->tree.nodes)
			count += node->total >= graph->least_cost;
		if (count <= MAX_BOXES)
			return;
	}
}

static void lay_out(struct graph *graph)
{
	AUTO_FREE uint8_t *categories = categorize_functions(graph->profile->rec);
	AUTO_ARRAY ARRAY(struct box) open = {
		0
	}; // by depth; `start` is where the next callee goes
	array_extend(&open, 1);
	size_t depth = 0;
	bool is_shown = true;
	for (uint32_t id = 0; (id = tree_next(&graph->tree, id, is_shown, &depth));) {
		const struct tree_node *node = &graph->tree.nodes.items[id];
		is_shown = node->total >= graph->least_cost;
		graph->cost_left_out += is_shown ? 0 : node->total;
		if (!is_shown)
			continue;
		struct box *caller = &open.items[depth - 1];
		uint32_t function = graph->labels->list.items[node->label].function;
		struct box box = { id, depth, caller->start,
				   category_below(caller->category, categories[function]) };
		caller->start += node->total;
		open.count = depth;
		array_push(&open, box);
		array_push(&graph->boxes, box);
		graph->depth = MAX(graph->depth, box.depth);
		graph->uses_category[box.category] = true;
	}
}

static char *describe_left_out(const struct graph *graph)
{
	uint64_t count = 0;
	array_for_each (node, &graph->tree.nodes)
		count += node->total && node->total < graph->least_cost;
	if (!count)
		return NULL;
	struct buffer text = { 0 };
	summary_add_counted(&text, count, "box", "boxes");
	buffer_format(
		&text,
		" too narrow to draw, with %s of the width. A search counts them, and the HTML export opens them.",
		percent_of(graph->cost_left_out, graph->tree.nodes.items[0].total).text);
	return buffer_take_text(&text);
}

// For the script's search: the whole tree, with its wrappers and its narrowest boxes.
static void write_whole_tree(const struct graph *graph, struct buffer *out)
{
	AUTO(tree_release) struct tree tree = { 0 };
	AUTO_ARRAY struct node_order order = { 0 };
	AUTO_BUFFER struct buffer bytes = { 0 };
	if (graph->diff) {
		packed_add_diff_costs(graph->diff, &tree, &order, &bytes);
	} else {
		tree_with_phases(graph->profile, graph->labels, &tree, NULL);
		packed_order_nodes(&tree, &order);
		PACK_COLUMN(&bytes, "costs", order.count, tree.nodes.items[order.items[i].id].self);
	}
	PACK_COLUMN(&bytes, "labels", order.count, tree.nodes.items[order.items[i].id].label);
	PACK_COLUMN(&bytes, "rises", order.count, order.items[i].rise);
	buffer_add_text(out, "<metadata id=\"tree\">");
	packed_add_block(out, &bytes);
	AUTO_FREE bool *is_used = must_zalloc(graph->labels->list.count, sizeof(bool));
	for (size_t i = 1; i < order.count; i++)
		is_used[tree.nodes.items[order.items[i].id].label] = true;
	bytes.count = 0;
	struct json_writer *json = &(struct json_writer){ &bytes, .is_compact = true };
	JSON_PUT_ARRAY(
		json, NULL, graph->labels->list.count,
		packed_put_name(json, NULL, is_used[i] ? graph->labels->list.items[i].name : ""));
	buffer_add_text(out, "</metadata>\n<metadata id=\"names\">");
	packed_add_block(out, &bytes);
	buffer_add_text(out, "</metadata>\n");
}

static void write_style(struct buffer *out)
{
	static const char *const colours[CATEGORY_COUNT] = {
		[CATEGORY_UNNAMED] = "#d4d4d8",		 [CATEGORY_OWN] = "#fbd167",
		[CATEGORY_STANDARD_LIBRARY] = "#a5d9a0", [CATEGORY_MEMORY] = "#f5a09a",
		[CATEGORY_LEAN_INTERPRETER] = "#f0aee0", [CATEGORY_LEAN_KERNEL] = "#c3b1f0",
		[CATEGORY_LEAN_ELABORATOR] = "#9cc3f2",	 [CATEGORY_LEAN_RUNTIME] = "#b5e3e8",
		[CATEGORY_SYSTEM] = "#f0c4a0",
	};
	buffer_add_text(
		out,
		"<style>\n"
		"text{font:12px system-ui,sans-serif;fill:#1c1c1f;white-space:pre}\n"
		".title{font-size:15px;font-weight:600}.dim{fill:#62626b}\n"
		".button{fill:#1457c0;cursor:pointer;text-decoration:underline}\n"
		".box{cursor:pointer}.box rect{stroke:#fff;stroke-width:1px}.box text{pointer-events:none}\n"
		".box:hover rect{stroke:#1c1c1f}.caller{opacity:.55}.hidden,.narrow text{display:none}\n"
		".searching .box:not(.match){opacity:.3}\n");
	for (size_t i = 0; i < CATEGORY_COUNT; i++)
		buffer_format(out, ".c%zu rect,tspan.c%zu{fill:%s}\n", i, i, colours[i]);
	buffer_add_text(out, "</style>\n");
}

static void add_fitted_xml(struct buffer *out, const char *text)
{
	AUTO_BUFFER struct buffer fitted = { 0 };
	text_add_fitted(&fitted, text, MAX_HEAD_COLUMNS);
	text_add_xml(out, buffer_text(&fitted));
}

// The colour is stronger the larger the share of the box's cost that changed.
static void add_change_colour(const struct graph *graph, uint32_t node, struct buffer *out)
{
	const struct change *change = &graph->changes[node];
	double part = (double)change_size(change) /
		      (double)MAX(MAX(change->cost[OLD], change->cost[NEW]), 1);
	if (change_is_real(change))
		buffer_format(out, " style=\"fill:hsl(%d,85%%,%.0f%%)\"",
			      change->cost[NEW] > change->cost[OLD] ? 6 : 214,
			      93 - 27 * part * (2 - part));
	else
		buffer_add_text(out, " style=\"fill:#e4e4e7\"");
}

// Returns the number of lines that it adds below the first.
static size_t write_legend(const struct graph *graph, struct buffer *out)
{
	if (graph->diff) {
		buffer_format(
			out,
			"<tspan fill=\"#f26d5f\" font-size=\"17\">■</tspan> More     <tspan fill=\"#5f9ff2\" font-size=\"17\">■</tspan> Less     "
			"<tspan fill=\"#d4d4d8\" font-size=\"17\">■</tspan> %s     Each function's own width is the larger of old and new.",
			graph->diff->has_noise	  ? "Within noise"
			: graph->diff->tree_error ? "Within the estimate's error"
						  : "The same");
		return 0;
	}
	enum { SWATCH_AND_GAP_COLUMNS = 6 };
	size_t breaks = 0;
	for (size_t i = 0, column = 0; i < CATEGORY_COUNT; i++) {
		if (!graph->uses_category[i])
			continue;
		size_t width = text_width(category_names[i]) + SWATCH_AND_GAP_COLUMNS;
		buffer_format(out, "<tspan class=\"c%zu\" font-size=\"17\"", i);
		if (column + width > MAX_LEGEND_COLUMNS) {
			buffer_format(out, " x=\"%d\" dy=\"%d\"", MARGIN, LINE_HEIGHT);
			breaks++;
			column = 0;
		}
		buffer_format(out, ">■</tspan> %s     ", category_names[i]);
		column += width;
	}
	return breaks;
}

// Writes the summary, the legend and the controls, and returns their height.
static size_t write_head(const struct graph *graph, const struct summary *summary,
			 struct buffer *out)
{
	size_t y = LINE_HEIGHT + 6;
	for (size_t i = 0; i < MIN(summary->count, (size_t)MAX_HEAD_LINES);
	     i++, y += LINE_HEIGHT + (i == 1) * 3) {
		if (i)
			buffer_format(out, "<text class=\"dim\" x=\"%d\" y=\"%zu\">%s</text>",
				      MARGIN, y, summary->items[i].label);
		buffer_format(out, "<text %s x=\"%d\" y=\"%zu\">", i ? "" : "class=\"title\"",
			      MARGIN + (i ? 62 : 0), y);
		add_fitted_xml(out, summary->items[i].text);
		buffer_add_text(out, "</text>\n");
	}
	buffer_format(out, "<text x=\"%d\" y=\"%zu\">", MARGIN, y += 6);
	y += write_legend(graph, out) * LINE_HEIGHT;
	buffer_format(
		out,
		"</text>\n<text x=\"%d\" y=\"%zu\"><tspan id=\"search\" class=\"button\">Search (/)</tspan>     "
		"<tspan id=\"reset\" class=\"button\">Reset (Esc)</tspan>     "
		"<tspan id=\"status\" class=\"dim\">Callers are above their callees. Click a box to zoom.</tspan></text>\n",
		MARGIN, y + LINE_HEIGHT + 4);
	return y + LINE_HEIGHT + LINE_HEIGHT + 2;
}

static void describe_cost(const struct graph *graph, uint32_t node, struct buffer *out)
{
	const struct kind *kind = graph->profile->kind;
	if (!graph->diff) {
		uint64_t cost = graph->tree.nodes.items[node].total;
		kind_add_amount(kind, out, cost);
		buffer_format(out, ", %s", percent_of(cost, graph->profile->total).text);
		return;
	}
	const struct change *change = &graph->changes[node];
	kind_add_cost(kind, out, change->cost[OLD]);
	buffer_add_text(out, " → ");
	kind_add_amount(kind, out, change->cost[NEW]);
	buffer_add_text(out, ", ");
	diff_add_percent(change, out);
	if (change_size(change) && !change_is_real(change))
		buffer_add_text(out, graph->diff->has_noise ? ", within noise"
							    : ", within the estimate's error");
}

static void write_box(const struct graph *graph, const struct box *box, const char *name,
		      uint64_t cost, struct buffer *out)
{
	uint64_t total = graph->tree.nodes.items[0].total;
	double width = 100.0 * (double)cost / (double)total;
	bool is_narrow = width < 1.5; // too narrow for a name, until the script zooms in
	buffer_format(
		out,
		"<svg class=\"box c%d%s\" x=\"%.4f%%\" y=\"%u\" width=\"%.4f%%\" height=\"%d\" data-start=\"%" PRIu64
		"\" data-cost=\"%" PRIu64 "\"><title>",
		box->category, is_narrow ? " narrow" : "",
		100.0 * (double)box->start / (double)total, box->depth * ROW_HEIGHT, width,
		ROW_HEIGHT, box->start, cost);
	text_add_xml(out, name);
	buffer_add_text(out,
			graph->tree.nodes.items[box->node].recursive ? " (recursive): " : ": ");
	AUTO_BUFFER struct buffer amount = { 0 };
	describe_cost(graph, box->node, &amount);
	text_add_xml(out, buffer_text(&amount));
	buffer_add_text(out, "</title><rect width=\"100%\" height=\"100%\"");
	if (graph->diff)
		add_change_colour(graph, box->node, out);
	buffer_add_text(out, "/><text x=\"4\" y=\"13\">");
	text_add_xml(out, is_narrow ? "" : name);
	buffer_add_text(out, "</text></svg>\n");
}

// Releases the graph.
static void draw(struct graph *graph, struct output *output)
{
	if (graph->diff && diff_lacks_callers(graph->diff))
		summary_add(&graph->summary, "Note", string_copy(FLAT_DIFF_CAVEAT));
	else
		summary_add_tree_caveat(graph->profile, &graph->summary);
	if (graph->wrappers.is_left_out)
		summary_add(&graph->summary, "Frames", string_copy(WRAPPERS_CAVEAT));
	choose_least_cost(graph);
	lay_out(graph);
	const struct heap *heap = graph->profile->file->heap;
	summary_add_filter(heap ? &heap->filter : &graph->profile->filter, &graph->summary);
	summary_add(&graph->summary, "Left out", describe_left_out(graph));
	struct buffer *out = &output->pending;
	AUTO_BUFFER struct buffer head = { 0 };
	size_t top = write_head(graph, &graph->summary, &head);
	buffer_format(
		out,
		"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		"<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"100%%\" height=\"%zu\" style=\"background:#fff\">\n<title>",
		top + (graph->depth + 1) * ROW_HEIGHT + MARGIN);
	add_fitted_xml(out, graph->summary.items[0].text);
	buffer_add_text(out, "</title>\n");
	write_style(out);
	buffer_add_text(out, buffer_text(&head));
	buffer_format(out, "<svg id=\"graph\" x=\"0.8%%\" y=\"%zu\" width=\"98.4%%\">\n", top);
	if (graph->tree.nodes.items[0].total)
		write_box(graph, &(struct box){ 0 }, "all", graph->tree.nodes.items[0].total, out);
	array_for_each (box, &graph->boxes) {
		const struct tree_node *node = &graph->tree.nodes.items[box->node];
		AUTO_FREE char *name = string_format(
			"%s%s", wrappers_name(&graph->wrappers, graph->labels, node->label),
			graph->diff && diff_lacks_callers(graph->diff) ? WITHOUT_CALLS : "");
		write_box(graph, box, name, node->total, out);
		output_spill(output);
	}
	buffer_add_text(out, "</svg>\n");
	write_whole_tree(graph, out);
	buffer_format(out, "<script><![CDATA[\n'use strict';\n%s]]></script>\n</svg>\n",
		      flamegraph_script);
	tree_release(&graph->tree);
	wrappers_release(&graph->wrappers);
	free(graph->boxes.items);
	free(graph->changes);
	summary_release(&graph->summary);
}

struct error *svg_write(struct export_job *job)
{
	struct graph graph = { job->profile, &job->labels };
	wrappers_find(job->profile, &job->labels, &graph.wrappers);
	tree_without_wrappers(job->profile, &job->labels, &graph.wrappers, &graph.tree);
	summary_make(job->profile, &graph.summary);
	draw(&graph, job->out);
	return NULL;
}

void svg_write_diff(const struct diff *diff, struct output *out)
{
	struct graph graph = { diff->profiles[NEW], &diff->matching.labels[NEW], diff };
	diff_find_wrappers(diff, &graph.wrappers);
	graph.changes = diff_tree(diff, &graph.wrappers, &graph.tree);
	diff_summarize(diff, &graph.summary);
	if (diff->tree_error && !diff->table_error) {
		struct buffer text = { 0 };
		buffer_add_text(&text, "estimated, the change of each box to within ");
		kind_add_amount(graph.profile->kind, &text, diff->tree_error);
		buffer_add_text(&text, "; for an exact one, count with --contexts function");
		summary_add(&graph.summary, "Tree", buffer_take_text(&text));
	}
	draw(&graph, out);
}
