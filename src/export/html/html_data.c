// The data that the page's script reads. It is two blocks, each deflated and in base64: the facts
// as JSON, and the numbers as columns of varints.
#include <float.h>
#include <libdeflate.h>

#include "analysis/profile/call_graph.h"
#include "analysis/profile/categories.h"
#include "analysis/profile/metrics.h"
#include "analysis/profile/ratios.h"
#include "base/json_writer.h"
#include "base/text.h"
#include "export/html/html_events.h"
#include "export/html/html_page.h"

enum { COMPRESSION_LEVEL = 4 };

// Evaluates `value` for each `i`.
#define ADD_COLUMN(out, count, value)                  \
	do {                                           \
		buffer_add_varint(out, count);         \
		for (size_t i = 0; i < (count); i++)   \
			buffer_add_varint(out, value); \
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

static void put_name(struct json_writer *json, const char *key, const char *name)
{
	AUTO_BUFFER struct buffer printable = { 0 };
	text_add_printable(&printable, name);
	json_put_text(json, key, buffer_text(&printable));
}

static void put_place(struct json_writer *json, const struct label *label)
{
	AUTO_FREE char *place =
		string_format(label->line ? "%s:%u" : "%s", label->file, label->line);
	put_name(json, NULL, place);
}

static void add_labels(const struct page *page, struct json_writer *json)
{
	const struct label *labels = page->labels->list.items;
	size_t count = page->labels->list.count;
	AUTO_FREE uint8_t *categories = categorize_functions(page->profile->rec);
	JSON_PUT_ARRAY(json, "names", count, put_name(json, NULL, labels[i].name));
	JSON_PUT_ARRAY(json, "modules", count, put_name(json, NULL, labels[i].module));
	JSON_PUT_ARRAY(json, "places", count, put_place(json, &labels[i]));
	JSON_PUT_ARRAY(json, "categories", count,
		       json_put_count(json, NULL, categories[labels[i].function]));
	JSON_PUT_ARRAY(json, "categoryNames", CATEGORY_COUNT,
		       put_name(json, NULL, category_names[i]));
	json_open_array(json, "inherits");
	for (size_t caller = 0; caller < CATEGORY_COUNT; caller++)
		JSON_PUT_ARRAY(json, NULL, CATEGORY_COUNT,
			       json_put_count(json, NULL, category_below(caller, i)));
	json_close(json);
}

static void add_wrappers(const struct page *page, struct json_writer *json)
{
	const struct wrappers *wrappers = &page->wrappers;
	size_t count = wrappers->plain_names.count;
	JSON_PUT_ARRAY(json, "leftOut", count,
		       json_put_count(json, NULL, wrappers->is_left_out[i]));
	JSON_PUT_ARRAY(json, "plainNames", count,
		       put_name(json, NULL,
				wrappers->is_left_out[i] ? "" : wrappers->plain_names.items[i] ?: ""));
}

static void add_costs(const struct page *page, struct json_writer *json)
{
	size_t count = page->labels->list.count;
	const struct diff *diff = page->diff;
	const struct label_cost *costs = page->costs;
	AUTO_FREE struct label_cost *old =
		diff ? label_costs_make(diff->profiles[OLD], &diff->matching.labels[OLD]) : NULL;
	JSON_PUT_ARRAY(json, "self", count,
		       json_put_count(json, NULL,
				      diff ? diff_scaled(diff, costs[i].self) : costs[i].self));
	JSON_PUT_ARRAY(json, "total", count,
		       json_put_count(json, NULL,
				      diff ? diff_scaled(diff, costs[i].total) : costs[i].total));
	JSON_PUT_ARRAY(json, "bounds", count,
		       json_put_count(json, NULL, costs[i].is_bound || (old && old[i].is_bound)));
	if (!old) {
		json_put_null(json, "old");
		return;
	}
	json_open_object(json, "old");
	JSON_PUT_ARRAY(json, "self", count, json_put_count(json, NULL, old[i].self));
	JSON_PUT_ARRAY(json, "total", count, json_put_count(json, NULL, old[i].total));
	JSON_PUT_ARRAY(
		json, "variance", SIDES,
		json_put_real_if(json, NULL, true, diff->noise_per_cost[i], DBL_DECIMAL_DIG));
	json_close(json);
}

static void open_further_column(struct json_writer *json, const char *title)
{
	json_open_object(json, NULL);
	put_name(json, "title", title);
}

static void add_ratio(const struct page *page, const struct ratio *ratio, struct json_writer *json)
{
	const struct profile *profile = page->profile;
	size_t count = page->labels->list.count;
	AUTO_FREE uint64_t *parts = sum_by_label(profile->rec, page->labels,
						 profile->metrics.items[ratio->part].by_location);
	AUTO_FREE uint64_t *wholes = sum_by_label(profile->rec, page->labels,
						  profile->metrics.items[ratio->whole].by_location);
	for (size_t i = 0; i < count; i++)
		wholes[i] = page->costs[i].self < LEAST_SAMPLES_FOR_RATIO ? 0 : wholes[i];
	open_further_column(json, ratio->title);
	JSON_PUT_ARRAY(json, "values", count,
		       json_put_real_if(json, NULL, wholes[i],
					(double)parts[i] / (double)MAX(wholes[i], 1), FLT_DIG));
	AUTO_BUFFER struct buffer text = { 0 };
	json_open_array(json, "texts");
	for (size_t i = 0; i < count; i++) {
		text.count = 0;
		ratio_add_text(ratio, parts[i], wholes[i], &text);
		json_put_text(json, NULL, buffer_text(&text));
	}
	json_close(json);
	json_close(json);
}

static void add_further_columns(const struct page *page, struct json_writer *json)
{
	const struct profile *profile = page->profile;
	size_t count = page->labels->list.count;
	json_open_array(json, "further");
	if (profile->kind->has_calls) {
		open_further_column(json, "Calls");
		JSON_PUT_ARRAY(json, "values", count,
			       json_put_count_if(json, NULL, page->costs[i].has_calls,
						 page->costs[i].calls));
		json_close(json);
	}
	if (label_costs_have_partly_inlined(page->costs, page->labels)) {
		open_further_column(json, "Self in calls");
		JSON_PUT_ARRAY(json, "values", count,
			       json_put_count_if(json, NULL, page->costs[i].is_partly_inlined,
						 page->costs[i].self_in_calls));
		json_close(json);
	}
	struct ratios ratios = ratios_of(profile);
	for (size_t i = 0; i < ratios.count; i++)
		add_ratio(page, &ratios.items[i], json);
	array_for_each (metric, &profile->metrics) {
		if (!metric->total)
			continue;
		AUTO_FREE uint64_t *values =
			sum_by_label(profile->rec, page->labels, metric->by_location);
		open_further_column(json, metric->name);
		JSON_PUT_ARRAY(json, "values", count,
			       json_put_count_if(json, NULL, values[i], values[i]));
		json_close(json);
	}
	json_close(json);
}

// Writes the arcs of the call graph. If calls were not counted, the script derives the arcs from
// the tree instead.
static void add_arcs(const struct page *page, struct json_writer *json)
{
	if (!page->profile->kind->has_calls) {
		json_put_null(json, "arcs");
		return;
	}
	AUTO_ARRAY struct call_graph graph = { 0 };
	call_graph_make(page->profile, page->labels, page->costs, &graph);
	json_open_array(json, "arcs");
	array_for_each (arc, &graph) {
		json_put_count(json, NULL, arc->caller);
		json_put_count(json, NULL, arc->callee);
		json_put_signed(json, NULL, arc->has_calls ? (int64_t)arc->calls : -1);
		json_put_count(json, NULL, arc->share);
		json_put_count(json, NULL, arc->inclusive);
		json_put_count(json, NULL, arc->share_is_bound + 2 * arc->inclusive_is_bound);
	}
	json_close(json);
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
	AUTO_FREE struct change *costs = diff_tree(diff, &(struct wrappers){ 0 }, &tree);
	AUTO_ARRAY struct node_order order = { 0 };
	add_tree(&tree, &order, out);
	for (enum side side = OLD; side < SIDES; side++) {
		// Turn totals into self costs. A parent comes before its children, so each child
		// still holds its total when that is subtracted from the parent.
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
	struct json_writer *json = &(struct json_writer){ out, .is_compact = true };
	json_open_object(json, NULL);
	put_name(json, "title", kind->title);
	put_name(json, "units", kind->units);
	json_put_bool(json, "isTime", kind->cost_is_ns);
	const struct diff *diff = page->diff;
	bool is_flat = diff ? diff_lacks_callers(diff) : page->profile->lacks_callers;
	json_put_text(json, "boxSuffix", is_flat ? WITHOUT_CALLS : "");
	json_put_bool(json, "hasTotals",
		      !(diff ? diff->lacks_totals : page->profile->lacks_totals));
	add_labels(page, json);
	add_wrappers(page, json);
	add_costs(page, json);
	add_further_columns(page, json);
	add_arcs(page, json);
	if (events->steps) {
		json_open_object(json, "clock");
		json_put_count(json, "startNs", events->start_ns);
		json_put_count(json, "stepNs", events->step_ns);
		json_put_count(json, "steps", events->steps);
		JSON_PUT_ARRAY(json, "threads", events->lanes.count,
			       put_name(json, NULL, events->lanes.items[i]));
		json_close(json);
	} else {
		json_put_null(json, "clock");
	}
	json_close(json);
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
