#include "symbols/own_lines.h"

#include <dwarf.h>

enum { MAX_NESTING = 1024 };

struct line_search {
	struct dwarf_reader *reader;
	const struct map *wanted;
	uint32_t *owners; // for each row of the line table, the innermost function if it is wanted
	struct code_ranges ranges;
	struct own_lines *found;
};

static void add_line(struct line_search *search, struct own_line line)
{
	if (line.function && line.file && line.line)
		array_push(search->found, line);
}

static void add_row(struct line_search *search, uint32_t function, const struct line_row *row)
{
	if (function)
		add_line(search,
			 (struct own_line){ function, dwarf_reader_file(search->reader, row->file),
					    row->line, row->column });
}

// Outer functions come first, and the functions that are inlined into them then take their rows.
static void claim_rows(struct line_search *search, Dwarf_Die *entry, uint32_t function)
{
	const struct line_table *table = &search->reader->files.table;
	entry_ranges(search->reader, entry, &search->ranges);
	array_for_each (range, &search->ranges) {
		const struct line_sequence *sequence = line_table_sequence_at(table, range->start);
		if (!sequence)
			continue;
		const struct line_row *row = line_table_row_at(table, sequence, range->start);
		// There is no new row where the code before has the same place.
		if (row->address < range->start && dwarf_haschildren(entry) <= 0)
			add_row(search, function, row);
		for (size_t i = row - table->rows.items + (row->address < range->start);
		     i < sequence->end_row && table->rows.items[i].address < range->end; i++)
			search->owners[i] = function;
	}
}

// `owner` is the wanted function that holds these entries, or 0. Returns the end of the walk.
static void *search_children(struct line_search *search, Dwarf_Die *parent, uint32_t owner,
			     int nesting)
{
	struct child_walk walk = { *parent };
	while (nesting <= MAX_NESTING && child_walk_next(&walk)) {
		Dwarf_Die *entry = &walk.entry;
		int tag = dwarf_tag(entry);
		uint32_t function = owner;
		if (tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine) {
			Dwarf_Die origin = *entry;
			entry_target(search->reader, entry, DW_AT_abstract_origin, &origin);
			function = map_get(search->wanted, (uintptr_t)origin.addr);
			if (function || owner)
				claim_rows(search, entry, function);
		}
		Dwarf_Attribute file;
		if (tag == DW_TAG_inlined_subroutine && owner)
			add_line(search,
				 (struct own_line){
					 owner,
					 attribute_file(search->reader,
							dwarf_attr(entry, DW_AT_call_file, &file)),
					 entry_number(entry, DW_AT_call_line),
					 entry_number(entry, DW_AT_call_column) });
		if (tag != DW_TAG_structure_type && tag != DW_TAG_class_type)
			walk.inner_end = search_children(search, entry, function, nesting + 1);
	}
	return walk.end;
}

static int by_function_and_place(const void *left, const void *right)
{
	const struct own_line *a = left, *b = right;
	return COMPARE(a->function, b->function) ?:
	       (a->file == b->file ? 0 : strcmp(a->file, b->file)) ?:
	       COMPARE(map_pair(a->line, a->column), map_pair(b->line, b->column));
}

// Macros can give a function lines in other files.
static void keep_main_files(struct own_lines *lines)
{
	size_t kept = 0;
	size_t longest = 0; // the size of the current function's run, which ends at `kept`
	for (size_t first = 0, end = 0; first < lines->count; first = end) {
		const struct own_line start = lines->items[first];
		while (end < lines->count && lines->items[end].function == start.function &&
		       lines->items[end].file == start.file)
			end++;
		if (kept && lines->items[kept - 1].function != start.function)
			longest = 0;
		if (end - first <= longest)
			continue;
		kept -= longest;
		longest = end - first;
		memmove(&lines->items[kept], &lines->items[first], longest * sizeof(start));
		kept += longest;
	}
	lines->count = kept;
}

void find_own_lines(struct dwarf_reader *reader, const struct map *wanted, struct own_lines *out)
{
	const struct line_table *table = &reader->files.table;
	struct line_search search = { reader, wanted,
				      must_zalloc(table->rows.count, sizeof(uint32_t)),
				      .found = out };
	search_children(&search, &reader->entries, 0, 0);
	// A row that the next one follows at the same address has no code.
	for (size_t i = 0; i < table->rows.count; i++)
		if (i + 1 == table->rows.count ||
		    table->rows.items[i].address != table->rows.items[i + 1].address)
			add_row(&search, search.owners[i], &table->rows.items[i]);
	free(search.owners);
	free(search.ranges.items);
	array_sort(out, by_function_and_place);
	keep_main_files(out);
}
