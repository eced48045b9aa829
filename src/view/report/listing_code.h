// The instructions of a listing: those that have a cost, and the rest from the binary.
#pragma once

#include "view/report/listing.h"

// The index of a line, which is added if it is new.
uint32_t listing_line_at(struct listing *listing, struct map *index_of, const char *file,
			 uint32_t number);

// Adds the instructions in the order of their addresses.
void listing_add_code(struct listing *listing, struct map *line_index, const struct labels *labels,
		      const bool *wanted);
