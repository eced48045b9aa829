// The pieces that the tables of the page are made of.
#pragma once

#include "analysis/profile/label_costs.h"

// `numbers` and `texts` are the titles of the numeric and the text columns, separated by commas.
void table_begin(struct buffer *out, const char *attributes, const char *numbers,
		 const char *texts);
void table_end_function_row(struct buffer *out, const struct label *label);
// All labels, by falling own cost. The caller owns them.
uint32_t *table_order_labels(const struct labels *labels, struct label_cost *costs);

void cell_add_text(struct buffer *out, const char *class_name, const char *text);
// Empties `text`.
void cell_add_number(struct buffer *out, struct buffer *text);
void cell_add_share(struct buffer *out, uint64_t part, uint64_t whole, bool is_bound);
