// The format is that of DWARF 5, section 6.2. Versions 2 to 4 differ only in the header.
#include "elf/line_table.h"

#include <dwarf.h>

struct header_reader {
	const struct line_sections *sections;
	struct cursor bytes;
	size_t offset_size;
	ARRAY(const char *) folders;
};

struct field {
	uint64_t number;
	const char *text;
};

static struct field read_field(struct header_reader *reader, uint64_t form)
{
	struct cursor *c = &reader->bytes;
	const struct line_sections *sections = reader->sections;
	switch (form) {
	case DW_FORM_string:
		return (struct field){ .text = cursor_text(c) };
	case DW_FORM_line_strp:
		return (struct field){ .text = string_at(sections->line_strings,
							 cursor_unsigned(c, reader->offset_size)) };
	case DW_FORM_strp:
		return (struct field){ .text = string_at(sections->strings,
							 cursor_unsigned(c, reader->offset_size)) };
	case DW_FORM_strp_sup:
	case DW_FORM_GNU_strp_alt:
		return (struct field){ .text = string_at(sections->supplement_strings,
							 cursor_unsigned(c, reader->offset_size)) };
	case DW_FORM_udata:
		return (struct field){ cursor_varint(c) };
	case DW_FORM_data1:
		return (struct field){ cursor_u8(c) };
	case DW_FORM_data2:
		return (struct field){ cursor_unsigned(c, 2) };
	case DW_FORM_data4:
		return (struct field){ cursor_u32(c) };
	case DW_FORM_data8:
		return (struct field){ cursor_u64(c) };
	case DW_FORM_data16:
		cursor_bytes(c, 16);
		break;
	case DW_FORM_block:
		cursor_bytes(c, cursor_varint(c));
		break;
	default:
		c->overrun = true;
	}
	return (struct field){ 0 };
}

static const char *folder_at(const struct header_reader *reader, uint64_t index)
{
	return index < reader->folders.count ? reader->folders.items[index] : NULL;
}

// In version 5 the list of folders and that of files each describe their own fields. Folders are
// read if `table` is NULL.
static void read_described_list(struct header_reader *reader, struct line_table *table)
{
	struct cursor *c = &reader->bytes;
	uint8_t field_count = cursor_u8(c);
	struct cursor description = *c;
	for (int i = 0; i < 2 * field_count; i++)
		cursor_varint(c);
	for (uint64_t left = cursor_varint(c); left && field_count && !c->overrun; left--) {
		struct line_file file = { 0 };
		struct cursor fields = description;
		for (int i = 0; i < field_count; i++) {
			uint64_t meaning = cursor_varint(&fields);
			struct field field = read_field(reader, cursor_varint(&fields));
			if (meaning == DW_LNCT_path)
				file.name = field.text;
			else if (meaning == DW_LNCT_directory_index)
				file.folder = folder_at(reader, field.number);
		}
		if (table)
			array_push(&table->files, file);
		else
			array_push(&reader->folders, file.name);
	}
}

// Before version 5 both lists count from 1, and end with an empty name.
static void read_plain_lists(struct header_reader *reader, struct line_table *table)
{
	struct cursor *c = &reader->bytes;
	array_extend(&reader->folders, 1);
	for (const char *name; *(name = cursor_text(c));)
		array_push(&reader->folders, name);
	array_extend(&table->files, 1);
	for (const char *name; *(name = cursor_text(c));) {
		array_push(&table->files,
			   (struct line_file){ folder_at(reader, cursor_varint(c)), name });
		cursor_varint(c); // the file's time
		cursor_varint(c); // and size
	}
}

// Takes the next `size` bytes as a cursor of their own.
static struct cursor take_part(struct cursor *c, uint64_t size)
{
	return cursor_over(cursor_bytes(c, size), size);
}

bool line_table_open(const struct line_sections *sections, uint64_t offset, struct line_table *out)
{
	*out = (struct line_table){ 0 };
	struct header_reader reader = { sections, .offset_size = 4 };
	struct cursor section = sections->lines;
	cursor_bytes(&section, offset);
	uint64_t size = cursor_u32(&section);
	if (size == UINT32_MAX) {
		size = cursor_u64(&section);
		reader.offset_size = 8;
	}
	struct cursor unit = take_part(&section, size);
	uint16_t version = cursor_unsigned(&unit, 2);
	if (version >= 5)
		cursor_bytes(&unit, 2); // the sizes of an address and of a segment selector
	reader.bytes = take_part(&unit, cursor_unsigned(&unit, reader.offset_size));

	struct cursor *c = &reader.bytes;
	out->instruction_size = cursor_u8(c);
	cursor_bytes(c, version >= 4 ? 2 : 1); // operations per instruction, and default_is_stmt
	out->line_base = (int8_t)cursor_u8(c);
	out->line_range = cursor_u8(c);
	out->first_special = cursor_u8(c);
	out->operand_counts = cursor_bytes(c, out->first_special - UINT64_C(1));
	if (version >= 5) {
		read_described_list(&reader, NULL);
		read_described_list(&reader, out);
	} else {
		read_plain_lists(&reader, out);
	}
	free(reader.folders.items);
	bool is_sound = version >= 2 && version <= 5 && !c->overrun && out->line_range;
	out->program = is_sound ? unit : cursor_over(NULL, 0);
	return is_sound;
}

// The low 32 bits of a signed LEB128 number.
static uint32_t read_line_step(struct cursor *c)
{
	const uint8_t *start = c->at;
	uint32_t value = cursor_varint(c);
	size_t bits = 7 * (c->at - start);
	return bits && bits < 32 && (c->at[-1] & 0x40) ? value | UINT32_MAX << bits : value;
}

struct machine {
	struct line_row row;
	uint32_t first_row; // of the current sequence
	bool is_disordered;
};

static void start_sequence(const struct line_table *table, struct machine *machine)
{
	*machine = (struct machine){ { .file = 1, .line = 1 }, table->rows.count };
}

static void add_row(struct line_table *table, struct machine *machine)
{
	if (table->rows.count > machine->first_row)
		machine->is_disordered |=
			machine->row.address < table->rows.items[table->rows.count - 1].address;
	array_push(&table->rows, machine->row);
}

static void end_sequence(struct line_table *table, struct machine *machine)
{
	uint64_t end = machine->row.address;
	uint64_t start = table->rows.count > machine->first_row
				 ? table->rows.items[machine->first_row].address
				 : end;
	if (start <= 1)
		table->discarded_end = MAX(table->discarded_end, end);
	if (address_is_discarded(start) || end <= start || machine->is_disordered)
		table->rows.count = machine->first_row;
	else
		array_push(&table->sequences,
			   (struct line_sequence){ start, end, machine->first_row,
						   table->rows.count });
	start_sequence(table, machine);
}

static void run_extended(struct line_table *table, struct machine *machine)
{
	struct cursor operation = take_part(&table->program, cursor_varint(&table->program));
	uint8_t code = cursor_u8(&operation);
	if (code == DW_LNE_end_sequence)
		end_sequence(table, machine);
	else if (code == DW_LNE_set_address)
		machine->row.address = cursor_unsigned(&operation, MIN(cursor_left(&operation), 8));
}

static uint64_t special_step(const struct line_table *table, uint8_t code)
{
	return (uint64_t)((code - table->first_special) / table->line_range) *
	       table->instruction_size;
}

static void run_standard(struct line_table *table, struct machine *machine, uint8_t code)
{
	struct cursor *c = &table->program;
	struct line_row *row = &machine->row;
	switch (code) {
	case DW_LNS_copy:
		add_row(table, machine);
		break;
	case DW_LNS_advance_pc:
		row->address += cursor_varint(c) * table->instruction_size;
		break;
	case DW_LNS_advance_line:
		row->line += read_line_step(c);
		break;
	case DW_LNS_set_file:
		row->file = cursor_varint(c);
		break;
	case DW_LNS_set_column:
		row->column = cursor_varint(c);
		break;
	case DW_LNS_const_add_pc:
		row->address += special_step(table, UINT8_MAX);
		break;
	case DW_LNS_fixed_advance_pc:
		row->address += cursor_unsigned(c, 2);
		break;
	default:
		for (uint8_t i = 0; i < table->operand_counts[code - 1]; i++)
			cursor_varint(c);
	}
}

static int by_start(const void *left, const void *right)
{
	const struct line_sequence *a = left, *b = right;
	return COMPARE(a->start, b->start) ?: COMPARE(a->first_row, b->first_row);
}

bool line_table_read_rows(struct line_table *table)
{
	struct machine machine;
	start_sequence(table, &machine);
	while (cursor_left(&table->program) && !table->program.overrun) {
		uint8_t code = *table->program.at++;
		if (code >= table->first_special) {
			machine.row.address += special_step(table, code);
			machine.row.line +=
				(uint32_t)(table->line_base +
					   (code - table->first_special) % table->line_range);
			add_row(table, &machine);
		} else if (code) {
			run_standard(table, &machine, code);
		} else {
			run_extended(table, &machine);
		}
	}
	array_sort(&table->sequences, by_start);
	return !table->program.overrun;
}

void line_table_release(struct line_table *table)
{
	free(table->files.items);
	free(table->rows.items);
	free(table->sequences.items);
	*table = (struct line_table){ 0 };
}

const struct line_sequence *line_table_sequence_at(const struct line_table *table, uint64_t address)
{
	const struct line_sequence *found = table->sequences.items;
	for (size_t left = table->sequences.count; left > 1; left -= left / 2)
		found += found[left / 2].start <= address ? left / 2 : 0;
	return table->sequences.count && found->start <= address && address < found->end ? found
											 : NULL;
}

const struct line_row *line_table_row_at(const struct line_table *table,
					 const struct line_sequence *sequence, uint64_t address)
{
	const struct line_row *found = &table->rows.items[sequence->first_row];
	for (size_t left = sequence->end_row - sequence->first_row; left > 1; left -= left / 2)
		found += found[left / 2].address <= address ? left / 2 : 0;
	return found;
}
