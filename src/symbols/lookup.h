// The addresses of one module that need names, and what is found for them.
//
// Profiles touch few addresses of big binaries. So nothing in the binary is sorted or indexed:
// each of its tables is passed over once and matched against the sorted addresses.
#pragma once

#include <stdbool.h>

#include "base/intern.h"
#include "symbols/address_list.h"

// A function, or one inlined call of one. Strings last as long as the binary and the lookups.
struct scope {
	uint32_t parent; // the scope that this one is inlined into, or 0
	const char *symbol;
	const char *name; // the readable one, or NULL to have it made from the symbol
	const char *file, *call_file;
	uint32_t line, call_line;
	bool line_is_inferred; // it is the first line that has code, and not that of the
			       // declaration
	uint64_t start, size;  // the range of code that held the first address found in it
};

// It stands for the module's addresses from its own up to that of the next lookup: see
// lookup_runs.h.
struct lookup {
	uint64_t address;
	uint32_t position; // of that, in the list of addresses

	const char *symbol; // NULL if none covers the address
	int symbol_rank;
	bool may_have_copies; // it is weak or hidden, like an inline function that many units
			      // compile
	uint64_t start, size; // of the symbol or the unwind entry; size 0 if there is neither

	uint32_t scope; // the innermost, or 0
	const char *file, *start_file;
	uint32_t line, start_line;
};

// One of the symbols of a function that holds some address.
struct alias {
	uint64_t start;
	const char *symbol;
	bool is_weak;
	const char *entry_name; // readable; only if this comes from DWARF instead of a symbol table
};

struct lookups {
	struct lookup *items; // sorted by address
	size_t count, capacity;
	struct address_list addresses;
	ARRAY(struct scope) scopes;
	ARRAY(struct alias) aliases;
	struct intern_table made_strings;
	struct string_list notes; // for the reader of the report
};

struct lookup_range {
	struct lookup *items;
	size_t count;
};

// The lookups whose addresses lie in [start, start + size).
struct lookup_range lookups_within(const struct lookups *lookups, uint64_t start, uint64_t size);
// The position after the last address that a lookup stands for.
size_t lookup_end(const struct lookups *lookups, const struct lookup *lookup);
// Makes a lookup start at the first address that is at least this one. Lookups may move.
void lookups_cut(struct lookups *lookups, uint64_t address);
// The scope of the function whose own code holds a scope; NULL for scope 0.
const struct scope *lookups_outermost_scope(const struct lookups *lookups, uint32_t id);
// Owns `text`, and returns a copy that lasts as long as the lookups.
const char *lookups_keep(struct lookups *lookups, char *text);
void lookups_release(struct lookups *lookups);
