// Two blocks, each deflated and in base64: the facts as JSON, and the numbers as columns of
// varints.
#include <inttypes.h>
#include <libdeflate.h>

#include "analysis/call_graph.h"
#include "analysis/categories.h"
#include "analysis/metrics.h"
#include "analysis/ratios.h"
#include "base/text.h"
#include "export/html_events.h"
#include "export/html_page.h"

enum { COMPRESSION_LEVEL = 4 };

// Both evaluate the last argument for each `i`; for JSON it is a statement that adds the value.
#define ADD_COLUMN(out, count, value)                  \
	do {                                           \
		buffer_add_varint(out, count);         \
		for (size_t i = 0; i < (count); i++)   \
			buffer_add_varint(out, value); \
	} while (0)
#define ADD_ARRAY(out, before, count, ...)              \
	do {                                            \
		buffer_add_text(out, before "[");       \
		for (size_t i = 0; i < (count); i++) {  \
			buffer_repeat(out, ',', i > 0); \
			__VA_ARGS__;                    \
		}                                       \
		buffer_add_char(out, ']');              \
	} while (0)

static void write_block(const char *id, const struct buffer *bytes, struct output *out)
{
	static const char digits[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
	struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(COMPRESSION_LEVEL);
	if (!compressor)
		abort();
	size_t room = libdeflate_zlib_compress_bound(compressor, bytes->count);
	AUTO_FREE uint8_t *packed = must_zalloc(room + 2, 1);
	size_t size =
		libdeflate_zlib_compress(compressor, bytes->items, bytes->count, packed, room);
	libdeflate_free_compressor(compressor);
	packed[size] = packed[size + 1] = 0;
	buffer_format(&out->pending, "<script type=\"text/plain\" id=\"%s\">", id);
	for (size_t at = 0; at < size; at += 3) {
		uint32_t group = packed[at] << 16 | packed[at + 1] << 8 | packed[at + 2];
		for (size_t i = 0; i < 4; i++)
			buffer_add_char(
				&out->pending,
				(char)(at + i <= size ? digits[group >> (18 - 6 * i) & 63] : '='));
	}
	buffer_add_text(&out->pending, "</script>\n");
	output_spill(out);
}

static void add_name(struct buffer *out, const char *name)
{
	AUTO_BUFFER struct buffer printable = { 0 };
	text_add_printable(&printable, name);
	text_add_json(out, buffer_text(&printable));
}

static void add_place(struct buffer *out, const struct label *label)
{
	AUTO_FREE char *place =
		string_format(label->line ? "%s:%u" : "%s", label->file, label->line);
	add_name(out, place);
}

static void add_labels(const struct page *page, struct buffer *out)
{
	const struct label *labels = page->labels->list.items;
	size_t count = page->labels->list.count;
	AUTO_FREE uint8_t *categories = categorize_functions(page->profile->rec);
	ADD_ARRAY(out, ",\"names\":", count, add_name(out, labels[i].name));
	ADD_ARRAY(out, ",\"modules\":", count, add_name(out, labels[i].module));
	ADD_ARRAY(out, ",\"places\":", count, add_place(out, &labels[i]));
	ADD_ARRAY(out, ",\"categories\":", count,
		  buffer_add_decimal(out, categories[labels[i].function]));
	ADD_ARRAY(out, ",\"categoryNames\":", CATEGORY_COUNT, add_name(out, category_names[i]));
	buffer_add_text(out, ",\"inherits\":[");
	for (size_t caller = 0; caller < CATEGORY_COUNT; caller++) {
		buffer_repeat(out, ',', caller > 0);
		ADD_ARRAY(out, "", CATEGORY_COUNT,
			  buffer_add_decimal(out, category_below(caller, i)));
	}
	buffer_add_char(out, ']');
}

static void add_costs(const struct page *page, struct buffer *out)
{
	size_t count = page->labels->list.count;
	const struct diff *diff = page->diff;
	const struct label_cost *costs = page->costs;
	AUTO_FREE struct label_cost *old =
		diff ? label_costs_make(diff->profiles[OLD], &diff->matching.labels[OLD]) : NULL;
	ADD_ARRAY(out, ",\"self\":", count,
		  buffer_add_decimal(out, diff ? diff_scaled(diff, costs[i].self) : costs[i].self));
	ADD_ARRAY(
		out, ",\"total\":", count,
		buffer_add_decimal(out, diff ? diff_scaled(diff, costs[i].total) : costs[i].total));
	ADD_ARRAY(out, ",\"bounds\":", count,
		  buffer_add_decimal(out, costs[i].is_bound || (old && old[i].is_bound)));
	if (!old) {
		buffer_add_text(out, ",\"old\":null");
		return;
	}
	ADD_ARRAY(out, ",\"old\":{\"self\":", count, buffer_add_decimal(out, old[i].self));
	ADD_ARRAY(out, ",\"total\":", count, buffer_add_decimal(out, old[i].total));
	buffer_format(out, ",\"variance\":[%.17g,%.17g]}", diff->noise_per_cost[OLD],
		      diff->noise_per_cost[NEW]);
}

static void begin_further_column(struct buffer *out, const char *title)
{
	buffer_add_text(out, out->items[out->count - 1] == '[' ? "{\"title\":" : ",{\"title\":");
	add_name(out, title);
}

static void add_ratio(const struct page *page, const struct ratio *ratio, struct buffer *out)
{
	const struct profile *profile = page->profile;
	size_t count = page->labels->list.count;
	AUTO_FREE uint64_t *parts = sum_by_label(profile->rec, page->labels,
						 profile->metrics.items[ratio->part].by_location);
	AUTO_FREE uint64_t *wholes = sum_by_label(profile->rec, page->labels,
						  profile->metrics.items[ratio->whole].by_location);
	for (size_t i = 0; i < count; i++)
		wholes[i] = page->costs[i].self < LEAST_SAMPLES_FOR_RATIO ? 0 : wholes[i];
	begin_further_column(out, ratio->title);
	ADD_ARRAY(out, ",\"values\":", count,
		  buffer_format(out, wholes[i] ? "%g" : "null",
				(double)parts[i] / (double)MAX(wholes[i], 1)));
	ADD_ARRAY(out, ",\"texts\":", count, buffer_add_char(out, '"');
		  ratio_add_text(ratio, parts[i], wholes[i], out); buffer_add_char(out, '"'));
	buffer_add_char(out, '}');
}

static void add_further_columns(const struct page *page, struct buffer *out)
{
	const struct profile *profile = page->profile;
	size_t count = page->labels->list.count;
	buffer_add_text(out, ",\"further\":[");
	if (profile->kind->has_calls) {
		begin_further_column(out, "Calls");
		ADD_ARRAY(out, ",\"values\":", count,
			  buffer_format(out, page->costs[i].has_calls ? "%" PRIu64 : "null",
					page->costs[i].calls));
		buffer_add_char(out, '}');
	}
	struct ratios ratios = ratios_of(profile);
	for (size_t i = 0; i < ratios.count; i++)
		add_ratio(page, &ratios.items[i], out);
	array_for_each (metric, &profile->metrics) {
		if (!metric->total)
			continue;
		AUTO_FREE uint64_t *values =
			sum_by_label(profile->rec, page->labels, metric->by_location);
		begin_further_column(out, metric->name);
		ADD_ARRAY(out, ",\"values\":", count,
			  buffer_format(out, values[i] ? "%" PRIu64 : "null", values[i]));
		buffer_add_char(out, '}');
	}
	buffer_add_char(out, ']');
}

// Without counted calls, the script finds these in the tree.
static void add_arcs(const struct page *page, struct buffer *out)
{
	if (!page->profile->kind->has_calls) {
		buffer_add_text(out, ",\"arcs\":null");
		return;
	}
	AUTO_ARRAY struct call_graph graph = { 0 };
	call_graph_make(page->profile, page->labels, page->costs, &graph);
	const struct arc *arcs = graph.items;
	ADD_ARRAY(out, ",\"arcs\":", graph.count,
		  buffer_format(out, "%u,%u,%" PRId64 ",%" PRIu64 ",%" PRIu64 ",%d", arcs[i].caller,
				arcs[i].callee, arcs[i].has_calls ? (int64_t)arcs[i].calls : -1,
				arcs[i].share, arcs[i].inclusive,
				arcs[i].share_is_bound + 2 * arcs[i].inclusive_is_bound));
}

struct node_order {
	uint32_t *items; // the nodes that have a cost, depth first
	size_t count, capacity;
};

// A node's rise is how many levels its parent lies above the node before it.
static void add_tree(const struct tree *tree, struct node_order *order, struct buffer *out)
{
	AUTO_ARRAY ARRAY(uint32_t) rises = { 0 };
	array_push(order, 0);
	array_push(&rises, 0);
	size_t depth = 0;
	size_t before = 0;
	for (uint32_t id = 0; (id = tree_next(tree, id, true, &depth)); before = depth) {
		array_push(order, id);
		array_push(&rises, before + 1 - depth);
	}
	ADD_COLUMN(out, order->count, tree->nodes.items[order->items[i]].label);
	ADD_COLUMN(out, rises.count, rises.items[i]);
}

static void add_diff_numbers(const struct diff *diff, struct buffer *out)
{
	AUTO(tree_release) struct tree tree = { 0 };
	AUTO_FREE struct change *costs = diff_tree(diff, &tree);
	AUTO_ARRAY struct node_order order = { 0 };
	add_tree(&tree, &order, out);
	for (enum side side = OLD; side < SIDES; side++) {
		// A parent comes first, so each child still has its total when that is taken off.
		for (size_t id = 1; id < tree.nodes.count; id++) {
			uint64_t *above = &costs[tree.nodes.items[id].parent].cost[side];
			*above -= MIN(*above, costs[id].cost[side]);
		}
		ADD_COLUMN(out, order.count, i ? costs[order.items[i]].cost[side] : 0);
	}
}

static struct error *add_numbers(const struct page *page, struct page_events *events,
				 struct buffer *out)
{
	AUTO(tree_release) struct tree tree = { 0 };
	AUTO_FREE uint32_t *node_of_stack = NULL;
	AUTO_ARRAY struct node_order order = { 0 };
	tree_top_down(page->profile, page->labels, true, &tree, &node_of_stack);
	add_tree(&tree, &order, out);
	if (!page->profile->has_time) {
		ADD_COLUMN(out, order.count, tree.nodes.items[order.items[i]].self);
		return NULL;
	}
	AUTO_FREE uint32_t *place_of = must_zalloc(tree.nodes.count, sizeof(*place_of));
	for (size_t i = 0; i < order.count; i++)
		place_of[order.items[i]] = i;
	for (size_t stack = 0; stack < page->profile->rec->stacks.count; stack++)
		node_of_stack[stack] = place_of[node_of_stack[stack]];
	struct error *err = page_events_load(page->profile, node_of_stack, order.count, events);
	const struct page_event *list = events->list.items;
	ADD_COLUMN(out, events->list.count, list[i].node - (i ? list[i - 1].node : 0));
	ADD_COLUMN(out, events->list.count, list[i].lane);
	ADD_COLUMN(out, events->list.count, list[i].step);
	ADD_COLUMN(out, events->list.count, list[i].cost);
	return err;
}

static void add_facts(const struct page *page, const struct page_events *events, struct buffer *out)
{
	const struct kind *kind = page->profile->kind;
	buffer_add_text(out, "{\"title\":");
	add_name(out, kind->title);
	buffer_add_text(out, ",\"units\":");
	add_name(out, kind->units);
	buffer_format(out, ",\"isTime\":%s", kind->cost_is_ns ? "true" : "false");
	add_labels(page, out);
	add_costs(page, out);
	add_further_columns(page, out);
	add_arcs(page, out);
	if (!events->steps) {
		buffer_add_text(out, ",\"clock\":null}");
		return;
	}
	buffer_format(out,
		      ",\"clock\":{\"startNs\":%" PRIu64 ",\"stepNs\":%" PRIu64 ",\"steps\":%u",
		      events->start_ns, events->step_ns, events->steps);
	ADD_ARRAY(out, ",\"threads\":", events->lanes.count, add_name(out, events->lanes.items[i]));
	buffer_add_text(out, "}}");
}

struct error *page_write_data(const struct page *page)
{
	AUTO_BUFFER struct buffer bytes = { 0 };
	AUTO(page_events_release) struct page_events events = { 0 };
	struct error *err = page->diff ? NULL : add_numbers(page, &events, &bytes);
	if (err)
		return err;
	if (page->diff)
		add_diff_numbers(page->diff, &bytes);
	write_block("numbers", &bytes, page->out);
	bytes.count = 0;
	add_facts(page, &events, &bytes);
	write_block("facts", &bytes, page->out);
	return NULL;
}
