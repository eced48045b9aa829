// Reads the DWARF entries of one binary, wherever they lie: in its own file, in a split unit or in
// the supplementary file of dwz. libdw takes any file at that one's path, whatever its build, and
// misreads DWARF 5's references to it, so strings and references are read here.
#pragma once

#include "elf/line_table.h"
#include "elf/split_dwarf.h"
#include "symbols/lookup.h"

struct dwarf_file {
	Dwarf *dwarf;
	struct line_sections sections;
};

// A line table, and the full paths of those of its files that were asked for.
struct unit_files {
	struct line_table table;
	const char **paths;
};

struct entry_list {
	Dwarf_Die *items;
	size_t count, capacity;
};

struct dwarf_reader {
	struct lookups *lookups; // keeps the strings
	struct dwarf_file own, supplement;
	struct binary *supplement_binary;
	struct split_search split_search;
	bool is_damaged, lacks_supplement, lacks_split_unit;

	// The current unit. If it is split, `unit` is the skeleton.
	Dwarf_Die unit, entries;
	const char *folder; // where it was compiled
	struct unit_files files;
	struct split_unit split;

	// Filled on demand. The maps give an index plus one.
	ARRAY(struct unit_files) other_files;
	struct map files_of_unit;
	ARRAY(struct entry_list) child_lists;
	struct map children_of;
	struct map has_types; // by unit: 1 for no, 2 for yes
};

// `holder` is the file with the DWARF of `binary`. Release the reader even if `own.dwarf` is NULL.
void dwarf_reader_init(struct dwarf_reader *reader, struct binary *binary, struct binary *holder,
		       struct lookups *lookups);
void dwarf_reader_release(struct dwarf_reader *reader);

// Opens a unit's line table and its split part. On leaving, the entries of that part end, and their
// addresses may come again for other entries.
void dwarf_reader_enter(struct dwarf_reader *reader, const Dwarf_Die *unit);
void dwarf_reader_leave(struct dwarf_reader *reader);

// The full path of the file that DW_AT_decl_file or DW_AT_call_file numbers. It lasts as long as
// the lookups.
const char *attribute_file(struct dwarf_reader *reader, Dwarf_Attribute *attribute);
// These read an entry's own attributes, and give NULL, 0 or false if there is none.
const char *entry_text(struct dwarf_reader *reader, Dwarf_Die *entry, unsigned name);
uint64_t entry_number(Dwarf_Die *entry, unsigned name);
bool entry_target(struct dwarf_reader *reader, Dwarf_Die *entry, unsigned name, Dwarf_Die *out);

// As attribute_file(), for a file of the current unit's line table.
const char *dwarf_reader_file(struct dwarf_reader *reader, uint64_t number);

// Replaces `out` with the entry's ranges of code, less those that the linker discarded.
void entry_ranges(const struct dwarf_reader *reader, Dwarf_Die *entry, struct code_ranges *out);

// Walks the children of an entry. To step over a child, libdw must read all that is inside it. A
// walk that has just been through those entries gives `inner_end`, and they are not read again.
struct child_walk {
	Dwarf_Die entry;
	void *inner_end; // the `end` of a walk over the children of `entry`, or NULL
	void *end;	 // afterwards: the zero that ends the list, or NULL
	bool has_begun;
};

// Start with all zero but `entry`, which is the parent at first.
bool child_walk_next(struct child_walk *walk);

// Whether a unit has more than line tables. Only then do functions have scopes and parameters.
bool unit_has_types(struct dwarf_reader *reader, Dwarf_CU *unit);
// The list lasts until the unit is left.
struct entry_list entry_children(struct dwarf_reader *reader, const Dwarf_Die *entry);
// Returns false for the entry of a unit.
bool entry_parent(struct dwarf_reader *reader, const Dwarf_Die *entry, Dwarf_Die *out);

// What is known of a function. An inlined or compiled copy has few attributes, and points to an
// abstract one, which may point to a declaration in a class. The nearest value counts.
struct declaration {
	Dwarf_Die entry; // the last of that chain
	// The last that has children. Beside a type unit, a declaration lists no parameters.
	Dwarf_Die with_children;
	const char *name, *linkage_name, *file;
	uint32_t line, column;
	bool is_external;
};

struct declaration entry_declaration(struct dwarf_reader *reader, const Dwarf_Die *entry);
