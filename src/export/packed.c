#include "export/packed.h"

#include <libdeflate.h>

#include "base/text.h"

enum { COMPRESSION_LEVEL = 4 };

void packed_order_nodes(const struct tree *tree, struct node_order *out)
{
	array_extend(out, 1);
	size_t depth = 0;
	size_t before = 0;
	for (uint32_t id = 0; (id = tree_next(tree, id, true, &depth)); before = depth)
		array_push(out, (struct packed_node){ id, before + 1 - depth });
}

void packed_add_diff_costs(const struct diff *diff, struct tree *tree, struct node_order *order,
			   struct buffer *out)
{
	AUTO_FREE struct change *costs = diff_tree(diff, &(struct wrappers){ 0 }, tree);
	packed_order_nodes(tree, order);
	// Turn totals into self costs. A parent comes before its children, so each child still
	// holds its total when that is subtracted from the parent.
	for (enum side side = OLD; side < SIDES; side++)
		for (size_t id = 1; id < tree->nodes.count; id++) {
			uint64_t *above = &costs[tree->nodes.items[id].parent].cost[side];
			*above -= MIN(*above, costs[id].cost[side]);
		}
	PACK_COLUMN(out, "costs", order->count, i ? costs[order->items[i].id].cost[NEW] : 0);
	PACK_COLUMN(out, "oldCosts", order->count, i ? costs[order->items[i].id].cost[OLD] : 0);
}

void packed_put_name(struct json_writer *json, const char *key, const char *name)
{
	AUTO_BUFFER struct buffer printable = { 0 };
	text_add_printable(&printable, name);
	json_put_text(json, key, buffer_text(&printable));
}

void packed_add_block(struct buffer *out, const struct buffer *bytes)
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
	for (size_t at = 0; at < size; at += 3) {
		uint32_t group = packed[at] << 16 | packed[at + 1] << 8 | packed[at + 2];
		for (size_t i = 0; i < 4; i++)
			buffer_add_char(
				out,
				(char)(at + i <= size ? digits[group >> (18 - 6 * i) & 63] : '='));
	}
}
