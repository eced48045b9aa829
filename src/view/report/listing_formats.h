// A listing as lines of text, or as JSON.
#pragma once

#include "base/output.h"
#include "view/report/listing.h"

// Columns of the screen. A side of width 0 is hidden.
struct listing_layout {
	size_t cost, number, source, address, assembly;
	uint64_t hot_line, hot_instruction; // the least cost that stands out
};

// A `screen` of 0 has no limit.
struct listing_layout listing_lay_out(const struct listing *listing, size_t screen);
// Each appends printable text, and the first pads it to its full width. If `row` is NULL, they
// append the titles.
void listing_add_source_side(const struct listing *listing, const struct listing_layout *layout,
			     const struct listing_row *row, struct buffer *out);
void listing_add_code_side(const struct listing *listing, const struct listing_layout *layout,
			   const struct listing_row *row, struct buffer *out);

void listing_write_text(const struct listing *listing, const char *name, struct label_cost cost,
			struct output *out);
void listing_write_json(const struct listing *listing, const char *name, struct label_cost cost,
			struct output *out);
