#include "elf/split_dwarf.h"

#include <dwarf.h>

#include "base/text.h"
#include "elf/debug_file.h"
#include "elf/dwarf.h"

// The numbers of a package's columns. Version 2, for DWARF 4, has no range lists.
enum { COLUMN_INFO = 1, COLUMN_ABBREV = 3, COLUMN_STR_OFFSETS = 6, COLUMN_RNGLISTS = 8 };

static const char *const section_kinds[SPLIT_SECTION_COUNT] = { "info.dwo", "abbrev.dwo",
								"str_offsets.dwo", "str.dwo" };

struct parts {
	struct cursor sections[SPLIT_SECTION_COUNT], range_lists;
};

static struct parts whole_sections(struct binary *file)
{
	struct parts parts = { .range_lists = binary_dwarf_section(file, "rnglists.dwo", 0) };
	for (size_t i = 0; i < SPLIT_SECTION_COUNT; i++)
		parts.sections[i] = binary_dwarf_section(file, section_kinds[i], 0);
	return parts;
}

static struct cursor from_offset(struct cursor c, uint64_t offset)
{
	cursor_bytes(&c, offset);
	return c;
}

static uint64_t number_at(struct cursor table, uint64_t index, size_t size)
{
	table = from_offset(table, index * size);
	return cursor_unsigned(&table, size);
}

// A package's index is a hash table of unit ids, which leads to a row of offsets and one of sizes
// (DWARF 5, section 7.3.5.3).
static bool find_in_package(struct binary *package, uint64_t id, struct parts *out)
{
	struct cursor index = binary_dwarf_section(package, "cu_index", 0);
	uint32_t version = cursor_u32(&index);
	uint64_t columns = cursor_u32(&index);
	uint64_t units = cursor_u32(&index);
	uint64_t slots = cursor_u32(&index);
	if (!slots || slots > cursor_left(&index) / 12 || columns > UINT8_MAX)
		return false;
	struct cursor rows = from_offset(index, slots * 8);
	struct cursor table = from_offset(index, slots * 12);
	uint64_t slot = id & (slots - 1);
	for (uint64_t left = slots; number_at(index, slot, 8) != id; left--) {
		if (!left || !number_at(rows, slot, 4))
			return false;
		slot = (slot + (id >> 32 | 1)) & (slots - 1);
	}
	uint64_t row = number_at(rows, slot, 4); // row 0 names the columns
	*out = whole_sections(package);
	struct cursor *parts[] = { [COLUMN_INFO] = &out->sections[SPLIT_INFO],
				   [COLUMN_ABBREV] = &out->sections[SPLIT_ABBREV],
				   [COLUMN_STR_OFFSETS] = &out->sections[SPLIT_STR_OFFSETS],
				   [COLUMN_RNGLISTS] = version >= 5 ? &out->range_lists : NULL };
	for (uint64_t column = 0; column < columns; column++) {
		uint64_t kind = number_at(table, column, 4);
		if (kind >= COUNT_OF(parts) || !parts[kind])
			continue;
		struct cursor rest =
			from_offset(*parts[kind], number_at(table, row * columns + column, 4));
		uint64_t size = number_at(table, (row + units) * columns + column, 4);
		*parts[kind] = cursor_over(cursor_bytes(&rest, size), size);
	}
	return row;
}

// The image has empty sections, whose data then gets pointed at the parts. So nothing is copied,
// not even the strings that all units of a package share.
static Elf *open_image(struct split_unit *unit, const struct parts *parts)
{
	unit->image.header = (Elf64_Ehdr){
		.e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
			     EV_CURRENT },
		.e_type = ET_REL,
		.e_version = EV_CURRENT,
		.e_shoff = offsetof(__typeof__(unit->image), sections),
		.e_ehsize = sizeof(Elf64_Ehdr),
		.e_shentsize = sizeof(Elf64_Shdr),
		.e_shnum = COUNT_OF(unit->image.sections),
		.e_shstrndx = SPLIT_SECTION_COUNT + 1,
	};
	uint32_t used = 1;
	for (size_t i = 0; i < SPLIT_SECTION_COUNT; i++) {
		unit->image.sections[i + 1] = (Elf64_Shdr){ used, SHT_PROGBITS };
		used += 1 + snprintf(unit->image.names + used, sizeof(unit->image.names) - used,
				     ".debug_%s", section_kinds[i]);
	}
	unit->image.sections[SPLIT_SECTION_COUNT + 1] =
		(Elf64_Shdr){ .sh_type = SHT_STRTAB,
			      .sh_offset = offsetof(__typeof__(unit->image), names),
			      .sh_size = sizeof(unit->image.names) };
	Elf *elf = elf_memory((char *)&unit->image, sizeof(unit->image));
	for (size_t i = 0; elf && i < SPLIT_SECTION_COUNT; i++) {
		// libdw 0.188 asks for the converted data, and 0.192 for the raw data.
		Elf_Scn *section = elf_getscn(elf, i + 1);
		Elf_Data *both[] = { elf_getdata(section, NULL), elf_rawdata(section, NULL) };
		for (size_t j = 0; j < COUNT_OF(both) && both[j]; j++) {
			both[j]->d_buf = (void *)parts->sections[i].at;
			both[j]->d_size = cursor_left(&parts->sections[i]);
		}
	}
	return elf;
}

static void close_image(struct split_unit *unit)
{
	dwarf_end(take(&unit->dwarf));
	elf_end(take(&unit->elf));
}

static bool open_parts(struct split_unit *unit, const struct parts *parts, uint64_t id)
{
	unit->elf = open_image(unit, parts);
	unit->dwarf = unit->elf ? dwarf_begin_elf(unit->elf, DWARF_C_READ, NULL) : NULL;
	for (Dwarf_CU *handle = NULL;
	     dwarf_get_units(unit->dwarf, handle, &handle, NULL, NULL, NULL, NULL) == 0;) {
		uint64_t found;
		if (dwarf_cu_info(handle, &unit->version, NULL, &unit->entry, NULL, &found,
				  &unit->address_size, &unit->offset_size) == 0 &&
		    found == id && unit->entry.addr && unit->address_size <= 8) {
			unit->range_lists = parts->range_lists;
			return true;
		}
	}
	close_image(unit);
	return false;
}

static void open_packages(struct split_search *search)
{
	search->sought_packages = true;
	AUTO(string_list_release) struct string_list paths = { 0 };
	const struct binary *namesakes[] = { search->binary, search->holder };
	for (size_t i = search->binary == search->holder; i < COUNT_OF(namesakes); i++) {
		AUTO_FREE char *path = string_format("%s.dwp", namesakes[i]->path);
		debug_paths_by_name(search->binary, search->holder,
				    *path == '/' ? path : path_base_name(path), &paths);
	}
	array_for_each (path, &paths) {
		struct binary *package = NULL;
		error_free(binary_open(*path, &package));
		if (package)
			array_push(&search->packages, package);
	}
}

static bool open_from_package(struct split_search *search, uint64_t id, struct split_unit *unit)
{
	if (!search->sought_packages)
		open_packages(search);
	struct parts parts;
	array_for_each (package, &search->packages)
		if (find_in_package(*package, id, &parts) && open_parts(unit, &parts, id))
			return true;
	return false;
}

static bool open_from_file(const char *path, uint64_t id, struct split_unit *unit)
{
	error_free(binary_open(path, &unit->file));
	if (!unit->file)
		return false;
	// GCC gives each type unit a section of its own, with the same name.
	struct parts parts = whole_sections(unit->file);
	for (size_t next = 1; cursor_left(&parts.sections[SPLIT_INFO]); next++) {
		if (open_parts(unit, &parts, id))
			return true;
		parts.sections[SPLIT_INFO] =
			binary_dwarf_section(unit->file, section_kinds[SPLIT_INFO], next);
	}
	binary_free(take(&unit->file));
	return false;
}

static uint64_t number_of(Dwarf_Die *entry, unsigned name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word value;
	return dwarf_formudata(dwarf_attr(entry, name, &attribute), &value) == 0 ? value : 0;
}

// For an offset into a section that libdw would look for, and not find.
static uint64_t offset_in(const struct split_unit *unit, const Dwarf_Attribute *attribute)
{
	struct cursor c = cursor_over(attribute->valp, unit->offset_size);
	return cursor_unsigned(&c, unit->offset_size);
}

static void join_to_skeleton(struct split_unit *unit, struct binary *holder, Dwarf_Die *skeleton)
{
	Dwarf_Attribute base;
	unit->addresses = binary_dwarf_section(holder, "addr", 0);
	if (dwarf_attr(skeleton, DW_AT_addr_base, &base) ||
	    dwarf_attr(skeleton, DW_AT_GNU_addr_base, &base))
		cursor_bytes(&unit->addresses, offset_in(unit, &base));
	if (unit->version < 5) {
		unit->range_lists = binary_dwarf_section(holder, "ranges", 0);
		if (dwarf_attr(skeleton, DW_AT_GNU_ranges_base, &base))
			cursor_bytes(&unit->range_lists, offset_in(unit, &base));
	}
	if (dwarf_lowpc(skeleton, &unit->base) != 0)
		unit->base = 0;
}

bool split_unit_open(struct split_search *search, Dwarf_Die *skeleton, const char *folder,
		     const char *name, struct split_unit *out)
{
	*out = (struct split_unit){ 0 };
	uint64_t id;
	if (dwarf_cu_info(skeleton->cu, NULL, NULL, NULL, NULL, &id, NULL, NULL) != 0)
		return false;
	bool found = open_from_package(search, id, out);
	AUTO(string_list_release) struct string_list paths = { 0 };
	if (!found) {
		AUTO_FREE char *built = string_format("%s/%s", folder ?: ".", name);
		if (*name != '/')
			debug_paths_by_name(search->binary, search->holder, built, &paths);
		debug_paths_by_name(search->binary, search->holder, name, &paths);
	}
	for (size_t i = 0; !found && i < paths.count; i++)
		found = open_from_file(paths.items[i], id, out);
	if (found)
		join_to_skeleton(out, search->holder, skeleton);
	return found;
}

void split_unit_close(struct split_unit *unit)
{
	close_image(unit);
	binary_free(take(&unit->file));
}

void split_search_release(struct split_search *search)
{
	array_for_each (package, &search->packages)
		binary_free(*package);
	free(search->packages.items);
}

static uint64_t address_at(const struct split_unit *unit, uint64_t index)
{
	return number_at(unit->addresses, index, unit->address_size);
}

// DWARF 4 has pairs of offsets. The highest number as the first makes the second a new base.
static void read_pairs(const struct split_unit *unit, struct cursor list, struct code_ranges *out)
{
	uint64_t highest = unit->address_size == 4 ? UINT32_MAX : UINT64_MAX;
	for (uint64_t base = unit->base;;) {
		uint64_t start = cursor_unsigned(&list, unit->address_size);
		uint64_t end = cursor_unsigned(&list, unit->address_size);
		if (!start && !end)
			return;
		if (start == highest)
			base = end;
		else
			array_push(out, (struct code_range){ base + start, base + end });
	}
}

// A split unit has no relocations, so it uses none of the kinds of entry that hold an address.
static void read_range_list(const struct split_unit *unit, struct cursor list,
			    struct code_ranges *out)
{
	for (uint64_t base = unit->base;;) {
		uint8_t kind = cursor_u8(&list);
		if (kind == DW_RLE_end_of_list)
			return;
		uint64_t first = cursor_varint(&list);
		if (kind == DW_RLE_base_addressx) {
			base = address_at(unit, first);
			continue;
		}
		uint64_t second = cursor_varint(&list);
		uint64_t start =
			kind == DW_RLE_offset_pair ? base + first : address_at(unit, first);
		if (kind == DW_RLE_offset_pair)
			array_push(out, (struct code_range){ start, base + second });
		else if (kind == DW_RLE_startx_length)
			array_push(out, (struct code_range){ start, start + second });
		else if (kind == DW_RLE_startx_endx)
			array_push(out, (struct code_range){ start, address_at(unit, second) });
		else
			return;
	}
}

void split_unit_ranges(const struct split_unit *unit, Dwarf_Die *entry, struct code_ranges *out)
{
	Dwarf_Attribute attribute;
	if (dwarf_attr(entry, DW_AT_high_pc, &attribute)) {
		uint64_t start = address_at(unit, number_of(entry, DW_AT_low_pc));
		array_push(out,
			   (struct code_range){ start, start + number_of(entry, DW_AT_high_pc) });
	} else if (!dwarf_attr(entry, DW_AT_ranges, &attribute)) {
		return;
	} else if (unit->version < 5) {
		read_pairs(unit, from_offset(unit->range_lists, offset_in(unit, &attribute)), out);
	} else if (attribute.form == DW_FORM_rnglistx) {
		// After the header comes a table of offsets, which count from that table.
		struct cursor table =
			from_offset(unit->range_lists, unit->offset_size == 4 ? 12 : 20);
		uint64_t offset =
			number_at(table, number_of(entry, DW_AT_ranges), unit->offset_size);
		read_range_list(unit, from_offset(table, offset), out);
	} else {
		read_range_list(unit, from_offset(unit->range_lists, offset_in(unit, &attribute)),
				out);
	}
}
