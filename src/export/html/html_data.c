// The data of one metric, which the page's script reads. It is two blocks: the facts as JSON, and
// the numbers as columns.
#include <float.h>

#include "analysis/profile/call_graph.h"
#include "analysis/profile/declarations.h"
#include "base/text.h"
#include "export/html/html_calls.h"

static void add_function_costs(const struct page *page, struct buffer *out)
{
	size_t count = page->labels->list.count;
	const struct diff *diff = page->diff;
	AUTO_FREE struct label_cost *costs =
		memcpy(must_zalloc(count, sizeof(*costs)), page->costs, count * sizeof(*costs));
	AUTO_FREE struct label_cost *old =
		diff ? label_costs_make(diff->profiles[OLD], &diff->matching.labels[OLD]) : NULL;
	lean_phases_add_totals(page->profile, page->labels, costs);
	if (old)
		lean_phases_add_totals(diff->profiles[OLD], &diff->matching.labels[OLD], old);
	for (size_t i = 0; i < count; i++)
		page->code->is_function_used[i] |= costs[i].total || (old && old[i].total);
	PACK_COLUMN(out, "self", count, diff ? diff_scaled(diff, costs[i].self) : costs[i].self);
	PACK_COLUMN(out, "total", count, diff ? diff_scaled(diff, costs[i].total) : costs[i].total);
	PACK_COLUMN(out, "bounds", count, costs[i].is_bound || (old && old[i].is_bound));
	if (!old)
		return;
	PACK_COLUMN(out, "oldSelf", count, old[i].self);
	PACK_COLUMN(out, "oldTotal", count, old[i].total);
}

// The tree of most counts lacks the inline frames that their tables have. This marks the functions
// that a search of the tree therefore does not find in full.
static void add_unseen_inlining(const struct page *page, struct buffer *out)
{
	const struct diff *diff = page->diff;
	size_t count = page->labels->list.count;
	AUTO_FREE bool *is_unseen = must_zalloc(count, sizeof(*is_unseen));
	for (enum side side = diff ? OLD : NEW; side < SIDES; side++) {
		const struct profile *profile = diff ? diff->profiles[side] : page->profile;
		const struct labels *labels = diff ? &diff->matching.labels[side] : page->labels;
		for (size_t id = 0; profile->totals_by_edges && id < profile->rec->frames.count;
		     id++)
			if (profile->rec->frames.items[id].inlined_into)
				is_unseen[labels->of_frame[id]] = true;
	}
	PACK_COLUMN(out, "isInlinedUnseen", count, is_unseen[i]);
}

// If calls were not counted, the script derives the arcs of the call graph from the tree instead.
static void add_arcs(const struct page *page, struct buffer *out)
{
	if (!page->profile->kind->has_calls && !page->profile->edges.count)
		return;
	AUTO_ARRAY struct call_graph graph = { 0 };
	call_graph_make(page->profile, page->labels, page->costs, &graph);
	size_t new_count = graph.count;
	if (page->diff) {
		const struct profile *profile = page->diff->profiles[OLD];
		const struct labels *labels = &page->diff->matching.labels[OLD];
		AUTO_FREE struct label_cost *costs = label_costs_make(profile, labels);
		AUTO_ARRAY struct call_graph old = { 0 };
		call_graph_make(profile, labels, costs, &old);
		array_for_each (arc, &old)
			array_push(&graph, *arc);
	}
	const struct arc *arcs = graph.items;
	array_for_each (arc, &graph)
		page->code->is_function_used[arc->caller] =
			page->code->is_function_used[arc->callee] = true;
	PACK_COLUMN(out, "arcIsOld", graph.count, i >= new_count);
	PACK_COLUMN(out, "arcCallers", graph.count, arcs[i].caller);
	PACK_COLUMN(out, "arcCallees", graph.count, arcs[i].callee);
	PACK_COLUMN(out, "arcCalls", graph.count, arcs[i].has_calls ? arcs[i].calls + 1 : 0);
	PACK_COLUMN(out, "arcShares", graph.count, arcs[i].share);
	PACK_COLUMN(out, "arcInclusives", graph.count, arcs[i].inclusive);
	PACK_COLUMN(out, "arcBounds", graph.count,
		    arcs[i].share_is_bound + 2 * arcs[i].inclusive_is_bound);
}

// The labels of frames, plus the number of labels where a frame is inlined. In a tree made with
// these, the script can hide inline frames. The caller owns the result.
static uint32_t *tell_inlined_apart(const struct recording *rec, const struct labels *labels)
{
	uint32_t *of_frame = must_zalloc(rec->frames.count, sizeof(*of_frame));
	for (size_t id = 0; id < rec->frames.count; id++)
		of_frame[id] = labels->of_frame[id] +
			       (rec->frames.items[id].inlined_into ? labels->list.count : 0);
	return of_frame;
}

static void add_shape(const struct page *page, const struct tree *tree,
		      const struct node_order *order, struct buffer *out)
{
	const struct tree_node *nodes = tree->nodes.items;
	size_t labels = page->labels->list.count;
	array_for_each (node, order)
		page->code->is_function_used[nodes[node->id].label % labels] = true;
	PACK_COLUMN(out, "labels", order->count, nodes[order->items[i].id].label % labels);
	PACK_COLUMN(out, "isInlined", order->count, nodes[order->items[i].id].label >= labels);
	PACK_COLUMN(out, "rises", order->count, order->items[i].rise);
}

static void add_diff_tree(const struct page *page, struct buffer *out)
{
	struct diff diff = *page->diff;
	struct labels *labels = diff.matching.labels;
	AUTO_FREE uint32_t *old = tell_inlined_apart(diff.profiles[OLD]->rec, &labels[OLD]);
	AUTO_FREE uint32_t *new = tell_inlined_apart(diff.profiles[NEW]->rec, &labels[NEW]);
	if (!diff_lacks_callers(&diff)) {
		labels[OLD].of_frame = old;
		labels[NEW].of_frame = new;
	}
	AUTO(tree_release) struct tree tree = { 0 };
	AUTO_ARRAY struct node_order order = { 0 };
	packed_add_diff_costs(&diff, &tree, &order, out);
	add_shape(page, &tree, &order, out);
}

static struct error *add_tree(const struct page *page, struct page_events *events,
			      struct buffer *out)
{
	AUTO(tree_release) struct tree tree = { 0 };
	AUTO_FREE uint32_t *node_of_stack = NULL;
	AUTO_FREE uint32_t *of_frame = tell_inlined_apart(page->profile->rec, page->labels);
	AUTO_ARRAY struct node_order order = { 0 };
	tree_with_phases(page->profile, &(struct labels){ .of_frame = of_frame }, &tree,
			 &node_of_stack);
	packed_order_nodes(&tree, &order);
	add_shape(page, &tree, &order, out);
	if (!page->profile->has_time) {
		PACK_COLUMN(out, "costs", order.count, tree.nodes.items[order.items[i].id].self);
		return NULL;
	}
	AUTO_FREE uint32_t *place_of = must_zalloc(tree.nodes.count, sizeof(*place_of));
	for (size_t i = 0; i < order.count; i++)
		place_of[order.items[i].id] = i;
	for (size_t stack = 0; stack < page->profile->rec->stacks.count; stack++)
		node_of_stack[stack] = place_of[node_of_stack[stack]];
	struct error *err = page_events_load(page->profile, node_of_stack, order.count, events);
	const struct page_event *list = events->list.items;
	size_t count = events->list.count;
	PACK_COLUMN(out, "eventGaps", count, list[i].node - (i ? list[i - 1].node : 0));
	PACK_COLUMN(out, "eventLanes", count, list[i].lane);
	PACK_COLUMN(out, "eventSteps", count, list[i].step);
	PACK_COLUMN(out, "eventCosts", count, list[i].cost);
	return err;
}

static void add_clock(const struct page_events *events, struct json_writer *json)
{
	if (!events->steps) {
		json_put_null(json, "clock");
		return;
	}
	json_open_object(json, "clock");
	json_put_count(json, "startNs", events->start_ns);
	json_put_count(json, "stepNs", events->step_ns);
	json_put_count(json, "steps", events->steps);
	json_put_count(json, "periodNs", events->period_ns);
	json_put_count(json, "ownLanes", events->own_lanes);
	JSON_PUT_ARRAY(json, "threads", events->lanes.count,
		       packed_put_name(json, NULL, events->lanes.items[i]));
	json_close(json);
}

// What the flame graph cannot show. The head of the page has the notes of its first metric only.
static void add_hint(const struct page *page, bool is_flat, struct json_writer *json)
{
	AUTO_BUFFER struct buffer hint = { 0 };
	const char *caveat =
		page->diff && is_flat ? FLAT_DIFF_CAVEAT : summary_tree_caveat(page->profile);
	buffer_add_text(&hint, caveat ?: "");
	bool is_estimated = page->profile->metric;
	for (enum side side = page->diff ? OLD : NEW; !is_flat && side < SIDES; side++) {
		AUTO_FREE char *error =
			summary_tree_error(page->diff ? page->diff->profiles[side] : page->profile);
		is_estimated |= error != NULL;
		if (error)
			buffer_format(&hint, " The %stree is %.*s.",
				      !page->diff   ? ""
				      : side == OLD ? "old "
						    : "new ",
				      (int)strcspn(error, ";"), error);
	}
	AUTO(string_list_release) struct string_list notes = { 0 };
	if (page->is_further && page->profile->file->heap)
		page->profile->kind->add_notes(page->profile, &notes);
	array_for_each (note, &notes)
		buffer_format(&hint, " %s", *note);
	packed_put_name(json, "hint", buffer_text(&hint));
	json_put_bool(json, "isTreeEstimated", is_estimated);
}

static void add_description(const struct page *page, struct json_writer *json)
{
	const struct kind *kind = page->profile->kind;
	const struct diff *diff = page->diff;
	packed_put_name(json, "title", kind->title);
	packed_put_name(json, "unit", kind->unit);
	packed_put_name(json, "units", kind->units);
	json_put_text(json, "format",
		      kind->cost_is_ns			 ? "time"
		      : text_equal(kind->units, "bytes") ? "bytes"
							 : "count");
	bool is_flat = diff ? diff_lacks_callers(diff) : page->profile->lacks_callers;
	json_put_text(json, "boxSuffix", is_flat ? WITHOUT_CALLS : "");
	json_put_bool(json, "hasStacks", !is_flat);
	// The tree of most counts lacks the inline frames that their tables have.
	json_put_bool(json, "hasInlineFrames",
		      !is_flat && !page->profile->totals_by_edges &&
			      !(diff && diff->profiles[OLD]->totals_by_edges));
	json_put_bool(json, "hasTotals",
		      !(diff ? diff->lacks_totals : page->profile->lacks_totals));
	add_hint(page, is_flat, json);
	json_put_count(json, "tableError", diff ? diff->table_error : 0);
	json_put_count(json, "totalNoise", diff ? diff->total.noise : 0);
	json_put_count(json, "treeError", diff ? diff->tree_error : 0);
	if (diff)
		JSON_PUT_ARRAY(json, "variance", SIDES,
			       json_put_real_if(json, NULL, true, diff->noise_per_cost[i],
						DBL_DECIMAL_DIG));
	else
		json_put_null(json, "variance");
}

static void write_blocks(const struct page *page, const char *key, const char *title,
			 const struct page_data *data)
{
	AUTO_BUFFER struct buffer attributes = { 0 };
	buffer_format(&attributes, "%sdata-code=\"%s\" data-metric=\"",
		      page->diff ? "data-diff " : "", page->code->id);
	text_add_xml(&attributes, key);
	buffer_add_text(&attributes, "\" data-title=\"");
	text_add_xml(&attributes, title);
	buffer_add_char(&attributes, '"');
	page_write_block(page, buffer_text(&attributes), data->facts->out);
	page_write_block(page, "data-numbers", data->numbers);
}

struct error *page_write_metric(const struct page *page, const char *key, const char *title)
{
	AUTO_BUFFER struct buffer facts = { 0 };
	AUTO_BUFFER struct buffer numbers = { 0 };
	AUTO(page_events_release) struct page_events events = { 0 };
	struct page_data data = { &(struct json_writer){ &facts, .is_compact = true }, &numbers };
	json_open_object(data.facts, NULL);
	struct error *err = page->diff ? NULL : add_tree(page, &events, &numbers);
	err = err ?: page_add_calls(page, &events, &data) ?: page_add_groups(page, &data) ?: page_add_further_columns(page, &data);
	if (err)
		return err;
	if (page->diff)
		add_diff_tree(page, &numbers);
	if (page->profile->file->heap && !page->diff)
		page_add_heap_stacks(page, &data);
	add_description(page, data.facts);
	add_clock(&events, data.facts);
	add_function_costs(page, &numbers);
	add_unseen_inlining(page, &numbers);
	add_arcs(page, &numbers);
	page_add_lines(page, &data);
	json_close(data.facts);
	write_blocks(page, key, title, &data);
	return NULL;
}
