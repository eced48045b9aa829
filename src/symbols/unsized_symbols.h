// Assembly without .size gives symbols that say only where a function starts. Such a symbol reaches
// to whatever comes next: another function, an unwind entry or the end of one, or its section's
// end.
#pragma once

#include "elf/symtab.h"
#include "symbols/lookup.h"

struct unsized_symbol {
	struct symbol_walk walk;
	uint32_t object; // how many STT_FILE symbols come before it
	uint64_t end;
	bool has_unwind_entry;
};

struct unsized_symbols {
	struct unsized_symbol *items;
	size_t count, capacity;
};

// Adds the current symbol of the walk, if it marks code.
void unsized_symbols_add(struct unsized_symbols *symbols, const struct symbol_walk *walk,
			 uint32_t object);
// Sets each `end`, and drops the labels that are only the targets of jumps. If no lookup needs any
// symbol, it drops all. `holders` have the symbol tables of `binary`; some may be NULL.
void unsized_symbols_measure(struct unsized_symbols *symbols, struct binary *binary,
			     struct binary *const *holders, size_t holder_count,
			     const struct lookups *lookups);
