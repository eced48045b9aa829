// Reads one unit's part of .debug_line. libdw sorts the rows of all sequences into one list, where
// those of discarded or folded functions mix with the true ones. This keeps the sequences apart.
#pragma once

#include "base/array.h"
#include "base/cursor.h"

// The sections that a line table and the names of its files lie in.
struct line_sections {
	struct cursor lines, line_strings, strings, supplement_strings;
};

// The names are borrowed from the sections. `folder` is NULL for the folder of the compilation.
struct line_file {
	const char *folder, *name;
};

// It holds from its address to that of the next row.
struct line_row {
	uint64_t address;
	uint32_t file, line, column;
};

// Contiguous code. Its rows are in the order of their addresses, and there is at least one.
struct line_sequence {
	uint64_t start, end;
	uint32_t first_row, end_row;
};

struct line_table {
	ARRAY(struct line_file) files; // by their numbers; one that does not exist has no name

	// Filled by line_table_read_rows().
	ARRAY(struct line_row) rows;
	ARRAY(struct line_sequence) sequences; // sorted by start, without those that were discarded
	// The linker moves discarded code to address 0. It then seems to reach this far.
	uint64_t discarded_end;

	struct cursor program;
	const uint8_t *operand_counts;
	uint8_t instruction_size, line_range, first_special;
	int8_t line_base;
};

// Reads the header and the files. Both functions return false if the data is damaged, and the
// table must be released either way.
bool line_table_open(const struct line_sections *sections, uint64_t offset, struct line_table *out);
bool line_table_read_rows(struct line_table *table);
void line_table_release(struct line_table *table);

// The sequence that holds the address, or NULL. Of several, any.
const struct line_sequence *line_table_sequence_at(const struct line_table *table,
						   uint64_t address);
// The row that holds for an address of the sequence.
const struct line_row *line_table_row_at(const struct line_table *table,
					 const struct line_sequence *sequence, uint64_t address);

// Linkers give discarded code the address 0 or 1, or one of the two highest.
static inline bool address_is_discarded(uint64_t address)
{
	return address <= 1 || address >= UINT64_MAX - 1;
}

// The string at an offset of a section, or NULL.
static inline const char *string_at(struct cursor section, uint64_t offset)
{
	cursor_bytes(&section, offset);
	const char *text = cursor_text(&section);
	return section.overrun ? NULL : text;
}
