#include "symbols/dwarf_reader.h"

#include <dwarf.h>

#include "base/text.h"
#include "elf/dwarf.h"
#include "elf/supplement.h"

enum { MAX_CHAIN = 16 };

static struct dwarf_file open_file(struct binary *holder)
{
	struct dwarf_file file = { binary_dwarf(holder) };
	file.sections.lines = binary_dwarf_section(holder, "line", 0);
	file.sections.line_strings = binary_dwarf_section(holder, "line_str", 0);
	file.sections.strings = binary_dwarf_section(holder, "str", 0);
	file.sections.supplement_strings = cursor_over(NULL, 0);
	return file;
}

void dwarf_reader_init(struct dwarf_reader *reader, struct binary *binary, struct binary *holder,
		       struct lookups *lookups)
{
	*reader = (struct dwarf_reader){ lookups, open_file(holder),
					 .split_search = { binary, holder } };
	reader->is_damaged = !reader->own.dwarf;
	if (!binary_supplement_path(holder))
		return;
	reader->supplement_binary = binary_open_supplement(binary, holder);
	reader->lacks_supplement = !reader->supplement_binary;
	if (reader->supplement_binary) {
		reader->supplement = open_file(reader->supplement_binary);
		reader->own.sections.supplement_strings = reader->supplement.sections.strings;
	}
}

static void unit_files_release(struct unit_files *files)
{
	line_table_release(&files->table);
	free(take(&files->paths));
}

static void forget_children(struct dwarf_reader *reader)
{
	array_for_each (list, &reader->child_lists)
		free(list->items);
	reader->child_lists.count = 0;
	map_release(&reader->children_of);
	map_release(&reader->has_types);
}

void dwarf_reader_release(struct dwarf_reader *reader)
{
	forget_children(reader);
	free(reader->child_lists.items);
	array_for_each (files, &reader->other_files)
		unit_files_release(files);
	free(reader->other_files.items);
	map_release(&reader->files_of_unit);
	split_search_release(&reader->split_search);
	binary_free(reader->supplement_binary);
}

static uint64_t attribute_number(Dwarf_Attribute *attribute)
{
	Dwarf_Word value;
	return dwarf_formudata(attribute, &value) == 0 ? value : 0;
}

static struct unit_files open_files(struct dwarf_reader *reader, Dwarf_Die *unit)
{
	struct unit_files files = { 0 };
	Dwarf_Attribute offset;
	bool is_own = dwarf_cu_getdwarf(unit->cu) == reader->own.dwarf;
	if (dwarf_attr(unit, DW_AT_stmt_list, &offset) &&
	    !line_table_open(is_own ? &reader->own.sections : &reader->supplement.sections,
			     attribute_number(&offset), &files.table))
		reader->is_damaged = true;
	files.paths = must_zalloc(files.table.files.count, sizeof(*files.paths));
	return files;
}

void dwarf_reader_enter(struct dwarf_reader *reader, const Dwarf_Die *unit)
{
	reader->unit = reader->entries = *unit;
	reader->folder = entry_text(reader, &reader->unit, DW_AT_comp_dir);
	reader->files = open_files(reader, &reader->unit);
	reader->is_damaged |= !line_table_read_rows(&reader->files.table);
	const char *name = entry_text(reader, &reader->unit, DW_AT_dwo_name)
				   ?: entry_text(reader, &reader->unit, DW_AT_GNU_dwo_name);
	if (!name)
		return;
	if (split_unit_open(&reader->split_search, &reader->unit, reader->folder, name,
			    &reader->split))
		reader->entries = reader->split.entry;
	else if (dwarf_haschildren(&reader->unit) <= 0) // -fsplit-dwarf-inlining leaves them here
		reader->lacks_split_unit = true;
}

void dwarf_reader_leave(struct dwarf_reader *reader)
{
	forget_children(reader);
	unit_files_release(&reader->files);
	split_unit_close(&reader->split);
}

static bool is_in_split_unit(const struct dwarf_reader *reader, Dwarf_CU *unit)
{
	return reader->split.dwarf && dwarf_cu_getdwarf(unit) == reader->split.dwarf;
}

// The value of an attribute that points into the supplementary file.
static uint64_t supplement_offset(Dwarf_Attribute *attribute)
{
	uint8_t size = attribute->form == DW_FORM_ref_sup8 ? 8 : 4;
	if (attribute->form != DW_FORM_ref_sup4 && attribute->form != DW_FORM_ref_sup8)
		dwarf_cu_info(attribute->cu, NULL, NULL, NULL, NULL, NULL, NULL, &size);
	struct cursor c = cursor_over(attribute->valp, size);
	return cursor_unsigned(&c, size);
}

static const char *attribute_text(struct dwarf_reader *reader, Dwarf_Attribute *attribute)
{
	if (attribute &&
	    (attribute->form == DW_FORM_GNU_strp_alt || attribute->form == DW_FORM_strp_sup))
		return string_at(reader->own.sections.supplement_strings,
				 supplement_offset(attribute));
	return dwarf_formstring(attribute);
}

static bool attribute_target(struct dwarf_reader *reader, Dwarf_Attribute *attribute,
			     Dwarf_Die *out)
{
	if (attribute &&
	    (attribute->form == DW_FORM_GNU_ref_alt || attribute->form == DW_FORM_ref_sup4 ||
	     attribute->form == DW_FORM_ref_sup8))
		return dwarf_offdie(reader->supplement.dwarf, supplement_offset(attribute), out);
	return dwarf_formref_die(attribute, out);
}

const char *entry_text(struct dwarf_reader *reader, Dwarf_Die *entry, unsigned name)
{
	Dwarf_Attribute attribute;
	return attribute_text(reader, dwarf_attr(entry, name, &attribute));
}

uint64_t entry_number(Dwarf_Die *entry, unsigned name)
{
	Dwarf_Attribute attribute;
	return attribute_number(dwarf_attr(entry, name, &attribute));
}

bool entry_target(struct dwarf_reader *reader, Dwarf_Die *entry, unsigned name, Dwarf_Die *out)
{
	Dwarf_Attribute attribute;
	return attribute_target(reader, dwarf_attr(entry, name, &attribute), out);
}

static const char *path_of(struct dwarf_reader *reader, struct unit_files *files, uint64_t number,
			   const char *compiled_in)
{
	if (number >= files->table.files.count || !files->table.files.items[number].name)
		return NULL;
	if (files->paths[number])
		return files->paths[number];
	const struct line_file *file = &files->table.files.items[number];
	const char *folder = file->name[0] == '/' ? NULL : file->folder ?: compiled_in;
	AUTO_FREE char *path = string_format("%s%s%s", folder ?: "", folder ? "/" : "", file->name);
	bool is_completed = path[0] != '/' && compiled_in && compiled_in[0] == '/';
	const char *rest = path;
	while (is_completed && text_starts_with(rest, "./"))
		rest += strlen("./");
	return files->paths[number] = lookups_keep(
		       reader->lookups,
		       is_completed ? string_format("%s/%s", compiled_in, rest) : take(&path));
}

const char *dwarf_reader_file(struct dwarf_reader *reader, uint64_t number)
{
	return path_of(reader, &reader->files, number, reader->folder);
}

const char *attribute_file(struct dwarf_reader *reader, Dwarf_Attribute *attribute)
{
	Dwarf_Word number;
	Dwarf_Die unit;
	if (dwarf_formudata(attribute, &number) != 0)
		return NULL;
	if (attribute->cu == reader->unit.cu || is_in_split_unit(reader, attribute->cu))
		return dwarf_reader_file(reader, number);
	if (!dwarf_cu_die(attribute->cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL))
		return NULL;
	uint32_t *known = map_slot(&reader->files_of_unit, (uintptr_t)attribute->cu);
	if (!*known)
		*known = array_push(&reader->other_files, open_files(reader, &unit)) + 1;
	return path_of(reader, &reader->other_files.items[*known - 1], number,
		       entry_text(reader, &unit, DW_AT_comp_dir) ?: reader->folder);
}

void entry_ranges(const struct dwarf_reader *reader, Dwarf_Die *entry, struct code_ranges *out)
{
	out->count = 0;
	if (is_in_split_unit(reader, entry->cu)) {
		split_unit_ranges(&reader->split, entry, out);
	} else {
		Dwarf_Addr base;
		struct code_range range;
		for (ptrdiff_t at = 0;
		     (at = dwarf_ranges(entry, at, &base, &range.start, &range.end)) > 0;)
			array_push(out, range);
	}
	size_t kept = 0;
	array_for_each (range, out)
		if (!address_is_discarded(range->start) && range->start < range->end)
			out->items[kept++] = *range;
	out->count = kept;
}

bool child_walk_next(struct child_walk *walk)
{
	if (!walk->has_begun) {
		walk->has_begun = true;
		return dwarf_child(&walk->entry, &walk->entry) == 0;
	}
	Dwarf_Die next = { 0 };
	if (walk->inner_end) {
		next = (Dwarf_Die){ (char *)take(&walk->inner_end) + 1, walk->entry.cu };
		if (dwarf_tag(&next) == DW_TAG_invalid) {
			walk->end = next.addr;
			return false;
		}
	} else {
		// After the last child, libdw leaves the address of the zero.
		int status = dwarf_siblingof(&walk->entry, &next);
		if (status) {
			walk->end =
				status > 0 && next.addr && !*(char *)next.addr ? next.addr : NULL;
			return false;
		}
	}
	walk->entry = next;
	return true;
}

bool unit_has_types(struct dwarf_reader *reader, Dwarf_CU *unit)
{
	uint32_t *known = map_slot(&reader->has_types, (uintptr_t)unit);
	if (!*known) {
		struct child_walk walk = { 0 };
		bool found = false;
		if (dwarf_cu_die(unit, &walk.entry, NULL, NULL, NULL, NULL, NULL, NULL))
			while (!found && child_walk_next(&walk))
				found = dwarf_tag(&walk.entry) != DW_TAG_subprogram &&
					dwarf_tag(&walk.entry) != DW_TAG_variable;
		*known = 1 + found;
	}
	return *known == 2;
}

struct entry_list entry_children(struct dwarf_reader *reader, const Dwarf_Die *entry)
{
	uint32_t *known = map_slot(&reader->children_of, (uintptr_t)entry->addr);
	if (!*known) {
		struct entry_list list = { 0 };
		for (struct child_walk walk = { *entry }; child_walk_next(&walk);)
			array_push(&list, walk.entry);
		*known = array_push(&reader->child_lists, list) + 1;
	}
	return reader->child_lists.items[*known - 1];
}

// Entries lie in the order of a walk, so each step down takes the last child that is not behind the
// wanted one.
bool entry_parent(struct dwarf_reader *reader, const Dwarf_Die *entry, Dwarf_Die *out)
{
	const char *wanted = entry->addr;
	Dwarf_Die parent;
	if (!dwarf_cu_die(entry->cu, &parent, NULL, NULL, NULL, NULL, NULL, NULL))
		return false;
	for (;;) {
		struct entry_list children = entry_children(reader, &parent);
		const Dwarf_Die *child = children.items;
		for (size_t left = children.count; left > 1; left -= left / 2)
			child += (const char *)child[left / 2].addr <= wanted ? left / 2 : 0;
		if (!children.count || (const char *)child->addr > wanted)
			return false;
		if (child->addr == wanted) {
			*out = parent;
			return true;
		}
		parent = *child;
	}
}

struct declaration_search {
	struct dwarf_reader *reader;
	struct declaration found;
	Dwarf_Die next;
	bool has_next;
};

static int note_attribute(Dwarf_Attribute *attribute, void *context)
{
	struct declaration_search *search = context;
	struct declaration *found = &search->found;
	switch (attribute->code) {
	case DW_AT_name:
		found->name = found->name ?: attribute_text(search->reader, attribute);
		break;
	case DW_AT_linkage_name:
	case DW_AT_MIPS_linkage_name:
		found->linkage_name =
			found->linkage_name ?: attribute_text(search->reader, attribute);
		break;
	case DW_AT_decl_file:
		found->file = found->file ?: attribute_file(search->reader, attribute);
		break;
	case DW_AT_decl_line:
		found->line = found->line ?: attribute_number(attribute);
		break;
	case DW_AT_decl_column:
		found->column = found->column ?: attribute_number(attribute);
		break;
	case DW_AT_external:
		dwarf_formflag(attribute, &found->is_external);
		break;
	case DW_AT_abstract_origin:
	case DW_AT_specification:
	case DW_AT_signature:
		search->has_next = search->has_next ||
				   attribute_target(search->reader, attribute, &search->next);
		break;
	default:
		break;
	}
	return DWARF_CB_OK;
}

struct declaration entry_declaration(struct dwarf_reader *reader, const Dwarf_Die *entry)
{
	struct declaration_search search = { reader, .next = *entry, .has_next = true };
	for (int i = 0; i < MAX_CHAIN && search.has_next; i++) {
		search.found.entry = search.next;
		if (i == 0 || dwarf_haschildren(&search.next) > 0)
			search.found.with_children = search.next;
		search.has_next = false;
		dwarf_getattrs(&search.found.entry, note_attribute, &search, 0);
	}
	return search.found;
}
