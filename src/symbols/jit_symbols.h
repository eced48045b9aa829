// Names for code that has no file, as JIT compilers publish them.
#pragma once

#include "base/cursor.h"
#include "symbols/lookup.h"

struct jit_symbol {
	uint64_t start, size;
	uint32_t name;
};

// A zeroed one is empty.
struct jit_symbols {
	ARRAY(struct jit_symbol) list; // oldest first
	struct intern_table names;
	// In their place, if an interpreter runs the code. It is borrowed.
	const struct interpreted_symbols *interpreted;
};

bool path_is_jitdump(const char *path);

void jit_symbols_add(struct jit_symbols *symbols, uint64_t start, uint64_t size, const char *name);
// The lines of a perf map: "START SIZE NAME" in hex. It changes the text.
void jit_symbols_read_map(struct jit_symbols *symbols, char *text);
void jit_symbols_read_dump(struct jit_symbols *symbols, struct cursor dump);
void jit_symbols_release(struct jit_symbols *symbols);

// Sets `symbol`, `start` and `size`. If an address held several functions in turn, it gets the last
// one's name, marked as uncertain.
void find_jit_symbols(const struct jit_symbols *symbols, struct lookups *lookups);
