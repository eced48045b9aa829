// Data for the scripts of the page and of the SVG flame graph; web/packed.js reads it.
#pragma once

#include "analysis/diff/diff.h"
#include "base/json_writer.h"

// Appends a column of numbers, evaluating `value` for each `i`.
#define PACK_COLUMN(out, name, count, value)             \
	do {                                             \
		buffer_add(out, name, sizeof(name));     \
		buffer_add_varint(out, count);           \
		for (size_t i = 0; i < (count); i++)     \
			buffer_add_varint(out, (value)); \
	} while (0)

// The nodes of a tree that have a cost, depth first.
struct packed_node {
	uint32_t id;
	uint32_t rise; // how many levels its parent lies above the node before it
};

struct node_order {
	struct packed_node *items;
	size_t count, capacity;
};

void packed_order_nodes(const struct tree *tree, struct node_order *out);
// Builds the tree of both runs with all their frames, and appends the columns `costs` and
// `oldCosts`.
void packed_add_diff_costs(const struct diff *diff, struct tree *tree, struct node_order *order,
			   struct buffer *out);
// Puts a name as the command line prints it.
void packed_put_name(struct json_writer *json, const char *key, const char *name);
// Appends the bytes, deflated and in base64.
void packed_add_block(struct buffer *out, const struct buffer *bytes);
