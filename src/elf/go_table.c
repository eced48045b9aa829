// The layouts are those of pcHeader, moduledata, _func and inlinedCall in Go's runtime.
#include "elf/go_table.h"

#include "base/text.h"

#define MAGIC_1_18 0xfffffff0U
#define MAGIC_1_20 0xfffffff1U
#define NO_OFFSET UINT32_MAX

enum {
	WORD = 8,
	// Words of moduledata.
	MODULE_NAMES = 1,
	MODULE_TEXT = 22,
	MODULE_FUNCTION_DATA_1_18 = 38,
	MODULE_FUNCTION_DATA_1_20 = 40,
	MODULE_FUNCTION_DATA_1_27 = 43,
	// Which of a function's tables of values, and which of its data, describe inlining.
	INLINED_INDEXES = 2,
	INLINED_CALLS = 3,
	FLAG_TOP_FRAME = 1,
	FLAG_WRITES_SP = 2,
};

static struct cursor skip(struct cursor c, uint64_t size)
{
	cursor_bytes(&c, size);
	return c;
}

// In a position-independent file, a pointer may be held only by the addend of its relocation. This
// finds the first relocation that has the given offset or, if that is 0, the given addend.
static bool find_relocation(const struct binary *binary, Elf64_Rela *relocation)
{
	for (struct section section = { 0 }; binary_next_section(binary, &section);) {
		struct cursor c = cursor_over(section.bytes, section.header.sh_size);
		while (section.header.sh_type == SHT_RELA &&
		       cursor_left(&c) >= sizeof(Elf64_Rela)) {
			Elf64_Rela next;
			memcpy(&next, cursor_bytes(&c, sizeof(next)), sizeof(next));
			if (relocation->r_offset ? next.r_offset == relocation->r_offset
						 : next.r_addend == relocation->r_addend) {
				*relocation = next;
				return true;
			}
		}
	}
	return false;
}

static uint64_t pointer_at(const struct binary *binary, uint64_t address)
{
	struct cursor c = binary_bytes_at(binary, address);
	uint64_t pointer = cursor_u64(&c);
	Elf64_Rela relocation = { address };
	return !pointer && address && find_relocation(binary, &relocation)
		       ? (uint64_t)relocation.r_addend
		       : pointer;
}

// moduledata begins with the addresses of the header and of the names. Returns 0 if it is not
// found.
static uint64_t find_module(const struct binary *binary, uint64_t header, uint64_t names)
{
	const uint64_t start[] = { header, names };
	array_for_each (segment, &binary->segments) {
		struct cursor c = binary_bytes_at(binary, segment->p_vaddr);
		const uint8_t *found = segment->p_type == PT_LOAD && (segment->p_flags & PF_W)
					       ? memmem(c.at, cursor_left(&c), start, sizeof(start))
					       : NULL;
		if (found)
			return segment->p_vaddr + (found - c.at);
	}
	Elf64_Rela relocation = { .r_addend = (int64_t)header };
	return find_relocation(binary, &relocation) &&
			       pointer_at(binary, relocation.r_offset + MODULE_NAMES * WORD) ==
				       names
		       ? relocation.r_offset
		       : 0;
}

// The 27 of "go1.27.0". That text follows a header of 32 bytes and its own length.
static unsigned long minor_version(const struct binary *binary)
{
	struct section section = { 0 };
	binary_find_section(binary, ".go.buildinfo", &section);
	struct cursor c = skip(cursor_over(section.bytes, section.header.sh_size), 32);
	uint64_t size = cursor_varint(&c);
	const char *bytes = cursor_bytes(&c, size);
	AUTO_FREE char *version = c.overrun ? string_copy("") : string_copy_n(bytes, size);
	const char *found = strstr(version, "go1.");
	return found ? strtoul(found + strlen("go1."), NULL, 10) : 0;
}

static bool read_header(const struct binary *binary, struct cursor start, uint64_t address,
			struct go_table *out)
{
	struct cursor c = start;
	uint32_t magic = cursor_u32(&c);
	if ((magic != MAGIC_1_18 && magic != MAGIC_1_20) || cursor_unsigned(&c, 2) != 0)
		return false;
	*out = (struct go_table){ magic == MAGIC_1_20, cursor_u8(&c) };
	if (cursor_u8(&c) != WORD || !out->instruction_unit)
		return false;
	out->function_count = cursor_u64(&c);
	cursor_bytes(&c, 2 * sizeof(uint64_t)); // the number of files, and a word that is obsolete
	struct cursor *parts[] = { &out->names, &out->units, &out->files, &out->values,
				   &out->functions };
	for (size_t i = 0; i < COUNT_OF(parts); i++)
		*parts[i] = skip(start, cursor_u64(&c));
	if (c.overrun || out->function_count >= cursor_left(&out->functions) / WORD)
		return false;
	uint64_t module = find_module(binary, address, address + (out->names.at - start.at));
	if (!module)
		return false;
	// Go 1.27 changed moduledata, and kept the table's magic number.
	uint64_t data = minor_version(binary) >= 27 ? MODULE_FUNCTION_DATA_1_27
			: out->has_start_lines	    ? MODULE_FUNCTION_DATA_1_20
						    : MODULE_FUNCTION_DATA_1_18;
	out->text = pointer_at(binary, module + (uint64_t)MODULE_TEXT * WORD);
	out->function_data = binary_bytes_at(binary, pointer_at(binary, module + data * WORD));
	return true;
}

bool go_table_open(const struct binary *binary, struct go_table *out)
{
	struct section section;
	if (!binary->arch || !binary_find_section(binary, ".go.buildinfo", &section))
		return false;
	for (section = (struct section){ 0 }; binary_next_section(binary, &section);) {
		struct cursor c = cursor_over(section.bytes, section.header.sh_size);
		if (text_ends_with(section.name, ".gopclntab"))
			return read_header(binary, c, section.header.sh_addr, out);
	}
	// The system's linker merges it into the other data that has relocations.
	if (!binary_find_section(binary, ".data.rel.ro", &section))
		return false;
	struct cursor c = cursor_over(section.bytes, section.header.sh_size);
	for (uint64_t at = 0; at < section.header.sh_size; at += WORD)
		if (read_header(binary, skip(c, at), section.header.sh_addr + at, out))
			return true;
	return false;
}

static uint32_t number_at(struct cursor c, uint64_t index)
{
	cursor_bytes(&c, index * sizeof(uint32_t));
	uint32_t number = cursor_u32(&c);
	return c.overrun ? NO_OFFSET : number;
}

static const char *text_at(struct cursor part, uint32_t offset)
{
	cursor_bytes(&part, offset);
	const char *text = cursor_text(&part);
	return *text ? text : NULL;
}

// The index holds pairs of a start and an offset, sorted, and then the end of the last function.
static bool read_function(const struct go_table *table, uint64_t index, struct go_function *out)
{
	struct cursor c = skip(table->functions, number_at(table->functions, 2 * index + 1));
	*out = (struct go_function){ table->text + cursor_u32(&c) };
	out->size = table->text + number_at(table->functions, 2 * index + 2) - out->start;
	out->name = text_at(table->names, cursor_u32(&c));
	cursor_u64(&c); // the size of the arguments, and where deferred calls run
	out->frame_sizes = cursor_u32(&c);
	out->files = cursor_u32(&c);
	out->lines = cursor_u32(&c);
	uint32_t value_tables = cursor_u32(&c);
	out->unit = cursor_u32(&c);
	out->line = table->has_start_lines ? cursor_u32(&c) : 0;
	cursor_u8(&c); // which of the runtime's special functions it is
	uint8_t flags = cursor_u8(&c);
	out->is_first_frame = flags & FLAG_TOP_FRAME;
	out->switches_stacks = flags & FLAG_WRITES_SP;
	cursor_u8(&c);
	uint8_t data_count = cursor_u8(&c);
	out->inlined_indexes = value_tables > INLINED_INDEXES ? number_at(c, INLINED_INDEXES) : 0;
	out->inlined_calls = data_count > INLINED_CALLS
				     ? number_at(c, (uint64_t)value_tables + INLINED_CALLS)
				     : NO_OFFSET;
	// C code that is linked in has entries without tables.
	return !c.overrun && out->name && out->frame_sizes;
}

bool go_function_at(const struct go_table *table, uint64_t address, struct go_function *out)
{
	size_t low = count_while(i, table->function_count + 1,
				 table->text + number_at(table->functions, 2 * i) <= address);
	return low && low <= table->function_count && read_function(table, low - 1, out) &&
	       address - out->start < out->size;
}

bool go_function_next(const struct go_table *table, uint64_t *index, struct go_function *out)
{
	while (*index < table->function_count)
		if (read_function(table, (*index)++, out))
			return true;
	return false;
}

// A table of values is a list of pairs: a change of the value, and the length of code that has it.
// Returns -1 if there is none for the address.
static int32_t value_at(const struct go_table *table, const struct go_function *function,
			uint32_t offset, uint64_t address)
{
	struct cursor c = skip(table->values, offset);
	uint32_t value = UINT32_MAX;
	for (uint64_t end = function->start; offset;) {
		uint32_t change = cursor_varint(&c);
		if (c.overrun || (!change && end != function->start))
			break;
		value += change & 1 ? ~(change >> 1) : change >> 1;
		end += cursor_varint(&c) * table->instruction_unit;
		if (address < end)
			return (int32_t)value;
	}
	return -1;
}

int32_t go_frame_size(const struct go_table *table, const struct go_function *function,
		      uint64_t address)
{
	return value_at(table, function, function->frame_sizes, address);
}

struct go_position go_position_at(const struct go_table *table, const struct go_function *function,
				  uint64_t address)
{
	int32_t file = value_at(table, function, function->files, address);
	int32_t line = value_at(table, function, function->lines, address);
	struct go_position position = { .line = MAX(line, 0) };
	if (file >= 0)
		position.file = text_at(table->files,
					number_at(table->units, (uint64_t)function->unit + file));
	int32_t index = value_at(table, function, function->inlined_indexes, address);
	if (index < 0 || function->inlined_calls == NO_OFFSET)
		return position;
	// In words of four bytes: the size of a record, and the place of its name. The offset of
	// the call follows that.
	uint64_t size = table->has_start_lines ? 4 : 5;
	uint64_t name = index * size + (table->has_start_lines ? 1 : 3);
	struct cursor calls = skip(table->function_data, function->inlined_calls);
	uint32_t call = number_at(calls, name + 1);
	if (call < function->size) {
		position.inlined_name = text_at(table->names, number_at(calls, name));
		position.inlined_line = table->has_start_lines ? number_at(calls, name + 2) : 0;
		position.call = function->start + call;
	}
	return position;
}
