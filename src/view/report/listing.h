// The source lines and the instructions of one function, side by side, with their costs.
#pragma once

#include "analysis/profile/label_costs.h"
#include "symbols/source_search.h"

struct listing_line {
	text_id file; // in the listing's names
	uint32_t number;
	char *text;
	struct label_cost cost;
	uint64_t *metrics; // its own, as the profile lists them; NULL stands for zeros
};

struct listing_instruction {
	uint32_t module;
	uint64_t address;
	char *text;    // NULL without the binary
	char *remark;  // what was inlined or is called here, or NULL
	uint32_t line; // in `lines`
	uint64_t cost;
	uint64_t *metrics;
	bool has_address; // some imported files have only lines
};

// Either side may be NULL. The rows of a line's further instructions have no line.
struct listing_row {
	const struct listing_line *line;
	const struct listing_instruction *instruction;
	bool starts_file;
};

struct listing {
	const struct profile *profile;
	struct intern_table names;
	ARRAY(struct listing_line) lines;
	ARRAY(struct listing_instruction) instructions;
	ARRAY(struct listing_row) rows;
	struct string_list notes;
	bool by_address;
};

// Lists all code that has one of the `wanted` labels, which are by function. The rows are in source
// order or, with `by_address`, in address order.
void listing_make(const struct profile *profile, const struct labels *labels, const bool *wanted,
		  const struct source_search *search, bool by_address, struct listing *out);
void listing_release(struct listing *listing);

// Adds the further metrics of a location to those of a line or an instruction.
void listing_add_metrics(const struct listing *listing, uint32_t location, uint64_t **metrics);

static inline const char *listing_file(const struct listing *listing,
				       const struct listing_line *line)
{
	return intern_get(&listing->names, line->file).bytes;
}
