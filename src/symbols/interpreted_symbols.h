// Names for code that an interpreter runs. It has no addresses, so each function and each of its
// lines gets a number that stands in for one.
#pragma once

#include "symbols/lookup.h"

struct interpreted_place {
	uint32_t symbol, file; // in `texts`
	uint32_t function_line, line;
	uint32_t function; // its address, or 0 if this is the function itself
	uint32_t owner;	   // see interpreted_function_of()
};

// Those of one module. A zeroed one is empty.
struct interpreted_symbols {
	struct intern_table places; // an id is an address
	struct intern_table texts;
	struct map moved; // the address of a function that has replaced another
};

// The address of a function, which is the same for the same arguments. `file` may be NULL.
uint32_t interpreted_function(struct interpreted_symbols *symbols, const char *symbol,
			      const char *file, uint32_t line);
// The same for a function whose file is not known yet. Namesakes of other owners, such as other
// processes, get other addresses, so that each can be moved to a file of its own.
uint32_t interpreted_function_of(struct interpreted_symbols *symbols, const char *symbol,
				 uint32_t owner);
const char *interpreted_symbol(const struct interpreted_symbols *symbols, uint32_t function);
// The address of a line in the function at that address.
uint32_t interpreted_line(struct interpreted_symbols *symbols, uint32_t function, uint32_t line);
// Gives a function another source, such as one that is found only after the run.
void interpreted_function_move(struct interpreted_symbols *symbols, uint32_t function,
			       const char *file, uint32_t line);
void interpreted_symbols_release(struct interpreted_symbols *symbols);

void find_interpreted_symbols(const struct interpreted_symbols *symbols, struct lookups *lookups);
